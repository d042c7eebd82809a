import pytest

from jaxvqa.data.vocabulary import Vocabulary, tokenizer_of, typed_words_of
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


def test_typed_text_parts_numbers_from_letters_and_keeps_odd_numbers_whole():
    assert typed_words_of("are1red -2 2.5 a-3") == [
        "are",
        "1",
        "red",
        "-2",
        "2.5",
        "a",
        "-",
        "3",
        "<end>",
    ]


@pytest.mark.parametrize(
    ("typed", "known"),
    [
        ("cylnder", "cylinder"),
        ("cuebs", "cubes"),
        ("cubez", "cubes"),
        ("cubess", "cubes"),
        ("tubes", None),
        ("rde", None),
        ("1000", None),
    ],
)
def test_a_slip_is_read_as_the_commonest_word_near_it(typed, known):
    words = ["cubes", "cubed", "cylinder", "red", "100"]
    assert Vocabulary(words, respell=True).known_as(typed) == known
    assert Vocabulary(words).known_as(typed) is None
