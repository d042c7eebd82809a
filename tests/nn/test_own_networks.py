"""A user's folder: networks with Dropout and BatchNorm in one file, and their configs beside it."""

import json
import shutil

import numpy as np
import pytest

import data_pipelines
import jaxvqa
from jaxvqa.data.files.scenes import write_scenes
from jaxvqa.data.images import encode_png
from jaxvqa.storage.weights import Weights, export_weights, load_weights

pytestmark = pytest.mark.slow

NETWORKS = """
import jax.numpy as jnp
import jaxvqa
from flax import nnx

class Bag(jaxvqa.SequenceParser):
    def __init__(self, vocabulary, tokens, longest, *, width, rate=0.1, rngs):
        super().__init__(tokens, longest)
        self.words = nnx.Embed(vocabulary, width, rngs=rngs)
        self.symbols = nnx.Embed(self.symbol_count, width, rngs=rngs)
        self.scales = jnp.linspace(1, 2, width)
        self.norm = nnx.BatchNorm(width, momentum=0.8, rngs=rngs)
        self.dropout = nnx.Dropout(rate, rngs=rngs)
        self.output = nnx.Linear(width, self.symbol_count, rngs=rngs)

    def logits(self, words, previous):
        bag = self.norm(self.words(words).sum(1, where=words[..., None] != 0)) * self.scales
        return self.output(self.dropout(nnx.relu(bag[:, None, None] + self.symbols(previous))))

class Glance(nnx.Module):
    def __init__(self, vocabulary, answers, *, rngs):
        self.norm = nnx.BatchNorm(3, momentum=0.5, rngs=rngs)
        self.dropout = nnx.Dropout(0.1, rngs=rngs)
        self.head = nnx.Linear(3, answers, rngs=rngs)

    def __call__(self, inputs, rngs=None):
        return self.head(self.dropout(self.norm(inputs.pixels.mean((1, 2)))))
"""
CONFIG = """
import networks
from jaxvqa.configs.base import paper_data
from jaxvqa.configs.classifier_base import own_baseline
from jaxvqa.configs.parser_base import own_parser

def get_config(kind="parser"):
    if kind == "baseline":
        config = own_baseline("1hop", networks.Glance)
        config.train.update(epochs=2.0, batch_size=8, validations=1, weight_decay=0.5)
        config.data.image_size = (24, 16)
    else:
        config = own_parser(paper_data("1hop"), networks.Bag, width=16)
        config.supervised.update(steps=20, batch_size=8, learning_rate=0.03)
        config.reinforce.update(steps=4, batch_size=8, samples=4)
    config.data.update(train_size=64, val_size=8, test_size=8, test_hops=(1,), in_memory=True)
    config.checkpoint_every = 12
    return config
"""
SWEEP = """
from jaxvqa.configs.base import runs, sweep

def get_config():
    entries = [runs("clip_3hop.py:parser", 1), runs("clip_3hop.py:baseline", 1)]
    return sweep(entries, ["table3", "headline", "other_hops", "hops", "heat_map"])
"""
QUESTION = "Remove all cubes. How many objects are left?"
KINDS = ["parser", "baseline"]


@pytest.fixture(scope="module")
def home(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    # The config's name misleads on purpose.
    for name, text in (("networks", NETWORKS), ("clip_3hop", CONFIG), ("sweep", SWEEP)):
        (folder / f"{name}.py").write_text(text)
    command("reproduce", f"--config={folder / 'sweep.py'}", f"--workdir={folder}")
    return folder


def run_of(home, kind):
    return home / "runs" / f"clip_3hop_{kind}" / "seed0"


def results_of(workdir):
    return json.loads((workdir / "results.json").read_text())


def test_tables_name_the_network_and_the_split_that_it_learned(home):
    for name in ("table3", "headline"):
        rows = [line.split(" | ")[:2] for line in (home / f"{name}.md").read_text().splitlines()]
        assert rows[2:] == [["| Bag", "scenes"], ["| Glance", "pixels"]]
    assert "| Bag | scenes | 1hop | 1 |" in (home / "table3.md").read_text()
    assert (home / "hops.png").read_bytes().startswith(b"\x89PNG")


def test_running_statistics_follow_the_data_and_are_not_parameters(home):
    params = load_weights(run_of(home, "baseline")).params
    # Gradients would leave a variance near its first 1, and mean colours hardly vary.
    assert (params["state:norm.var"] < 0.1).all()
    assert results_of(run_of(home, "baseline"))["parameters"] == 2 * 3 + 3 * 11 + 11
    params = load_weights(run_of(home, "parser")).params
    assert np.abs(params["state:norm.mean"]).max() > 0.1
    np.testing.assert_allclose(params["state:scales"], np.linspace(1, 2, 16), rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_a_resumed_run_equals_an_undisturbed_one(home, kind, command, tmp_path):
    copy = shutil.copytree(run_of(home, kind), tmp_path / "copy")
    shutil.rmtree(max(copy.glob("checkpoints/*"), key=lambda path: int(path.name)))
    command("train", f"--config={home / 'clip_3hop.py'}:{kind}", f"--workdir={copy}")
    for name, array in load_weights(run_of(home, kind)).params.items():
        np.testing.assert_array_equal(load_weights(copy).params[name], array, err_msg=name)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("code", ["networks.py", "clip_3hop.py"])
def test_a_checkpoint_reopens_with_its_code(home, kind, code, command, tmp_path):
    workdir = run_of(home, kind)
    export_weights(load_weights(workdir), tmp_path / "weights")
    expected = results_of(workdir)["splits"]
    assert (
        command("evaluate", f"--workdir={workdir}", f"--code={home / code}")["splits"] == expected
    )
    found = jaxvqa.evaluate(tmp_path / "weights", data_pipelines.load_splits, code=home / code)
    assert found["splits"] == expected


def test_ask_agrees_with_the_python_api(home, command, tmp_path):
    scene, code = data_pipelines.SceneSampler().sample(0), home / "networks.py"
    write_scenes(tmp_path / "scenes.json", [scene], {})
    (tmp_path / "a.png").write_bytes(encode_png(np.full((32, 48, 3), 120, np.uint8)))

    def ask(kind, flag):
        return command("ask", f"--workdir={run_of(home, kind)}", f"--code={code}", flag, QUESTION)

    (program,) = jaxvqa.Parser.load(run_of(home, "parser"), code).parse([QUESTION])
    assert ask("parser", f"--scenes={tmp_path / 'scenes.json'}")["program"] == list(program)
    example = jaxvqa.Example(jaxvqa.Question(QUESTION, 0), image=(tmp_path / "a.png").read_bytes())
    (prediction,) = jaxvqa.Classifier.load(run_of(home, "baseline"), code).predict([example])
    assert ask("baseline", f"--image={tmp_path / 'a.png'}")["answer"] == prediction.answer


@pytest.mark.parametrize("kind", KINDS)
def test_without_the_right_code_the_message_says_what_to_pass(home, kind, refusal):
    flag = f"--workdir={run_of(home, kind)}"
    assert "--code=FILE" in refusal("evaluate", flag)
    assert "has no nnx.Module named" in refusal("evaluate", flag, f"--code={home / 'sweep.py'}")
    assert "typo.py" in refusal("evaluate", flag, f"--code={home / 'typo.py'}")


@pytest.mark.parametrize("name", ["trap", "trap.Net", "trap:Net", "trap.py", "spring"])
def test_nothing_that_a_checkpoint_names_is_run(home, name, refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "trap.py").write_text("open('sprung', 'w').close()")
    (tmp_path / "code.py").write_text("def spring(*_, **__):\n    open('sprung', 'w').close()")
    weights = load_weights(run_of(home, "parser"))
    config = weights.config | {"model": {"network": name}}
    export_weights(Weights(config, weights.metadata, weights.params), "weights")
    refusal("evaluate", "--workdir=weights")
    refusal("evaluate", "--workdir=weights", "--code=code.py")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [("parser", "nnx.relu(", "nnx.gelu("), ("baseline", ".mean((1, 2))", ".max((1, 2))")],
)
def test_a_network_is_known_by_what_it_computes(home, kind, old, new, command, refusal, tmp_path):
    copy = shutil.copytree(home, tmp_path / "copy")
    workdir, code = run_of(copy, kind), copy / "networks.py"
    export_weights(load_weights(workdir), tmp_path / "weights")
    code.write_text("# Reworded.\n" + NETWORKS.replace("bag", "pooled"))
    found = command("evaluate", f"--workdir={workdir}", f"--code={code}")
    assert found["splits"] == results_of(workdir)["splits"]
    code.write_text(NETWORKS.replace(old, new))
    for words in (
        ["evaluate", f"--workdir={workdir}", f"--code={code}"],
        ["evaluate", f"--workdir={tmp_path / 'weights'}", f"--code={code}"],
        ["train", f"--config={copy / 'clip_3hop.py'}:{kind}", f"--workdir={workdir}"],
        ["reproduce", f"--config={copy / 'sweep.py'}", f"--workdir={copy}"],
    ):
        assert "has changed since these weights were trained" in refusal(*words)


def test_a_new_option_may_be_added_at_its_default_only(home, tmp_path):
    config = jaxvqa.load_config(f"{home / 'clip_3hop.py'}:parser").unlock()
    copy, splits = shutil.copytree(run_of(home, "parser"), tmp_path / "copy"), {}
    config.model.rate = 0.5
    with pytest.raises(jaxvqa.InputError, match=r"model\.rate: 0\.1 in the workdir, 0\.5 now"):
        jaxvqa.train_and_evaluate(config, splits, copy)
    config.model.rate, splits = 0.1, data_pipelines.load_splits(config)
    results = jaxvqa.train_and_evaluate(config, splits, copy)
    assert results["splits"] == results_of(run_of(home, "parser"))["splits"]
    config.model.depth = 2
    with pytest.raises(jaxvqa.InputError, match=r"does not suit Bag.*'depth'"):
        jaxvqa.train_and_evaluate(config, splits, tmp_path / "other")
