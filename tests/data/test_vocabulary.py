import pytest

from jaxvqa.data.vocabulary import tokenizer_of
from jaxvqa.errors import InputError

TEXT = "Remove cubes, remove balls. How many?"


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({}, "remove cubes , remove balls . how many ?"),
        ({"tokenizer": "plain"}, "remove cubes , remove balls . how many ?"),
        ({"tokenizer": "original"}, "<start> Remove cubes , remove balls How many <end>"),
    ],
)
def test_what_each_tokenizer_reads(model, words):
    assert tokenizer_of(model)(TEXT) == words.split()


def test_an_unknown_tokenizer_is_refused_before_any_data_is_made(refusal, tmp_path):
    with pytest.raises(InputError, match="choose from plain, original"):
        tokenizer_of({"tokenizer": "bpe"})
    flags = ["--config=nsvqa_1hop", f"--workdir={tmp_path / 'w'}", f"--data_dir={tmp_path}"]
    assert "did you mean 'original'" in refusal("train", *flags, "--config.model.tokenizer=orig")
    assert not any(tmp_path.iterdir())
