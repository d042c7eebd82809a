import json
import re

import numpy as np
import pytest

import jaxvqa
from jaxvqa.models.hub_model import HubModel
from jaxvqa.models.language_model import Reply, Turn


class Oracle(HubModel):
    """Stands in for the network, and is interrupted after `budget` replies."""

    budget, asked = 99, 0

    def replies(self, conversations):
        for example, (turn,) in conversations:
            if self.asked == self.budget:
                raise KeyboardInterrupt
            self.asked += 1
            assert turn.image.shape == (32, 48, 3)
            answer, cut_off = example.question.answer, example.question.question_index == 0
            form = "First, there are {} objects, and" if cut_off else "The answer is {}."
            yield example, Reply(form.format(answer), cut_off)


def generate(command, folder, *flags):
    sizes = ["--config.data.test_size=4", "--config.data.image_size=48,32"]
    splits = "--splits=test_1hop,test_2hop"
    command("generate", "--config=nsvqa_2hop", splits, f"--output={folder}", *sizes, *flags)
    return folder


@pytest.fixture
def name(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text("{}")
    return str(tmp_path / "model")


@pytest.mark.parametrize("layout", ["clevr", "parquet"])
def test_a_killed_run_resumes_and_scores_as_its_file_does(command, name, tmp_path, layout):
    bench, path = generate(command, tmp_path / "b", f"--format={layout}"), tmp_path / "p.jsonl"
    first, second = Oracle(name), Oracle(name)
    first.budget = 5
    with pytest.raises(KeyboardInterrupt):
        jaxvqa.evaluate_hub_model(first, bench, path)
    assert not path.exists()
    with (tmp_path / "p.jsonl.partial").open("a") as file:
        file.write('{"split": "test_2h')
    result = jaxvqa.evaluate_hub_model(second, bench, path)
    assert second.asked == 3
    assert [(m["answer_accuracy"], m["unparsed"]) for m in result["splits"].values()] == 2 * [
        (0.75, 1)
    ]
    assert jaxvqa.score_files(bench, path).to_json()["by_hops"] == result["by_hops"]
    assert json.loads(path.read_text().splitlines()[0])["revision"].startswith("sha256:")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["b", "model", "p.jsonl"]


def test_replies_of_another_run_are_neither_reused_nor_lost(command, name, tmp_path):
    bench, path = generate(command, tmp_path / "b"), tmp_path / "p.jsonl"
    jaxvqa.evaluate_hub_model(Oracle(name), bench, path)
    written = path.read_text()
    with pytest.raises(jaxvqa.InputError, match="made with prompt_template"):
        jaxvqa.evaluate_hub_model(Oracle(name, prompt="{question} Think."), bench, path)
    other = generate(command, tmp_path / "other", "--config.seed=1")
    with pytest.raises(jaxvqa.InputError, match="another question"):
        jaxvqa.evaluate_hub_model(Oracle(name), other, path)
    (tmp_path / "model/config.json").write_text("{ }")
    with pytest.raises(jaxvqa.InputError, match="made with revision"):
        jaxvqa.evaluate_hub_model(Oracle(name), bench, path)
    assert path.read_text() == written
    # Files that are older than the settings for shots do not have them.
    (tmp_path / "model/config.json").write_text("{}")
    path.write_text(re.sub(r', "shots.*', "}", written))
    jaxvqa.evaluate_hub_model(model := Oracle(name), bench, path)
    assert model.asked == 0


def blip(kind, folder):
    """A tiny BLIP that always says "seven"."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "remove", "all", "seven"]
    tokenizer = transformers.BertTokenizer({word: at for at, word in enumerate(words)})
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    sizes |= {"num_attention_heads": 1}
    text = {"vocab_size": len(words), "bos_token_id": 4, "sep_token_id": 3}
    config = transformers.BlipConfig(
        text_config=sizes | text | {"max_position_embeddings": 32},
        vision_config=sizes | {"image_size": 16, "patch_size": 8},
    )
    network = getattr(transformers, kind)(config)
    with torch.no_grad():
        network.text_decoder.cls.predictions.decoder.bias[-1] = 100
    images = transformers.BlipImageProcessorPil(size={"height": 16, "width": 16})
    for part in (network, transformers.BlipProcessor(images, tokenizer)):
        part.save_pretrained(folder)
    return str(folder)


def asking(text):
    return [Turn("user", text, np.zeros((8, 8, 3), np.uint8))]


def test_blips_question_encoder_gets_the_bare_question(tmp_path):
    model = HubModel(blip("BlipForQuestionAnswering", tmp_path), max_new_tokens=2)
    read, (_, network) = [], model._loaded
    network.text_encoder.embeddings.word_embeddings.register_forward_pre_hook(
        lambda _, inputs: read.append(inputs[0].tolist())
    )
    assert model.reply(asking("Remove all")) == ("seven seven", True)
    assert read == [[[2, 5, 6, 3]]]
    with pytest.raises(jaxvqa.InputError, match=r"takes 42 tokens .* in the 32 of"):
        model.reply(asking("all " * 40))
    with pytest.raises(jaxvqa.InputError, match="no --shots"):
        model.reply([*asking("all"), Turn("assistant", "seven"), *asking("all")])
    with pytest.raises(jaxvqa.InputError, match="did you mean 'do_resize'"):
        HubModel(model.name, processor_options={"do_resise": False}).reply(asking("all"))


def test_a_captioner_is_refused(tmp_path):
    with pytest.raises(jaxvqa.InputError, match="has no chat template"):
        HubModel(blip("BlipForConditionalGeneration", tmp_path)).reply(asking("Remove all"))


def test_a_model_of_text_alone_gets_every_turn_and_refuses_images(tmp_path):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("torch")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "user", "assistant", "a", "b", "c"]
    tokenizer = transformers.BertTokenizer({word: at for at, word in enumerate(words)})
    tokenizer.chat_template = "{% for m in messages %}{{ m.role + ' ' + m.content }} {% endfor %}"
    config = transformers.GPT2Config(vocab_size=len(words), n_embd=4, n_layer=1, n_head=1)
    for part in (tokenizer, transformers.GPT2LMHeadModel(config)):
        part.save_pretrained(tmp_path)
    model, read = HubModel(str(tmp_path), max_new_tokens=1), []
    embedding = model._loaded[1].get_input_embeddings()
    embedding.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0][0].tolist()))
    model.reply([Turn("user", "a"), Turn("assistant", "b"), Turn("user", "c")])
    assert " ".join(words[at] for at in read[0]) == "user a assistant b user c"
    with pytest.raises(jaxvqa.InputError, match="pass --scene_as_text"):
        model.reply(asking("a"))
