"""Frozen towers, with small random checkpoints in transformers' format."""

import io
import shutil

import diskcache
import jax
import numpy as np
import pytest

pytest.importorskip("torch", reason="the checkpoints are made with the `parity` extra")

from benchmarks import baseline_parity as parity
from jaxvqa import Classifier, ExampleList, InputError, load_config, reproduce, train_and_evaluate
from jaxvqa.configs.base import runs, sweep
from jaxvqa.models.baselines import task
from jaxvqa.models.baselines.frozen import FrozenTowers
from jaxvqa.models.baselines.preprocessing import Preprocessor
from jaxvqa.models.baselines.spec import BaselineSpec
from jaxvqa.nn.parameters import params_of
from jaxvqa.runs.train import check
from jaxvqa.storage.weights import load_weights
from tests.models.baselines.test_parity import torch_clip, torch_siglip, torch_vilt
from tests.models.baselines.test_task import changed, toy

pytestmark = pytest.mark.slow

MAKERS = {"clip": torch_clip, "vilt": torch_vilt, "siglip": torch_siglip}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXVQA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/features"


def config_of(kind, folder, **overrides):
    if not (folder / "towers").exists():
        parity.save_checkpoint(MAKERS[kind.removesuffix("_fusion")](), folder / "towers")
    model = {"pretrained": str(folder / "towers"), "frozen": True, "dtype": "float32"}
    return load_config(kind, {f"model.{k}": v for k, v in model.items()} | overrides)


def examples(count, seed):
    texts = ["Remove all red things", "Remove all cubes and blue things"]
    return [changed(each, text=texts[at % 2]) for at, each in enumerate(toy(count, seed))]


@pytest.mark.parametrize("kind", ["clip", "vilt", "siglip", "siglip_fusion"])
def test_stored_features_give_the_whole_models_logits(kind, tmp_path):
    logits, batch = [], examples(3, 0)
    for frozen in (False, True):
        model = config_of(kind, tmp_path, **{"model.frozen": frozen}).model.to_dict()
        spec = BaselineSpec.from_config(model, [])
        params = params_of(spec.make_model(0, "float32", model["pretrained"]))
        classifier = Classifier(spec, params, "float32")
        logits.append(jax.jit(classifier.logits)(params, classifier.inputs(batch, 4)))
        assert any(name.startswith("backbone") for name in params) != frozen
    np.testing.assert_allclose(*logits, atol=0.01, rtol=0.01)
    assert np.ptp(logits[0], axis=0).max() > 0.05


def test_features_are_made_once_for_all_seeds_and_heads(tmp_path, cache, monkeypatch):
    splits = {"train": ExampleList(examples(60, 0)), "test": ExampleList(examples(12, 1))}
    training = {"train.batch_size": 12, "train.epochs": 40.0}
    linear = train_and_evaluate(config_of("siglip", tmp_path, **training), splits, tmp_path / "a")
    assert (linear["model"], linear["features_dtype"]) == ("siglip_frozen", "float32")
    assert linear["splits"]["test"]["answer_accuracy"] > 0.9  # without the image, a third
    with monkeypatch.context() as patch:
        patch.setattr(FrozenTowers, "encode", None)
        config = config_of("siglip_fusion", tmp_path, seed=1, **training)
        fusion = train_and_evaluate(config, splits, tmp_path / "b")
    assert fusion["splits"]["test"]["answer_accuracy"] == 1
    assert not any("backbone" in name for name in load_weights(tmp_path / "b").params)
    new = examples(6, 2)
    assert [p.answer for p in Classifier.load(tmp_path / "b").predict(new)] == [
        e.question.answer for e in new
    ]

    (store,) = cache.iterdir()
    with diskcache.Cache(store) as entries:
        for key in list(entries):
            entries[key] = entries[key].replace(b"<f2", b">f2")
    with pytest.raises(InputError, match="is damaged"):
        Classifier.load(tmp_path / "b").predict(new)
    shutil.rmtree(store)
    parity.randomise(torch_siglip()).save_pretrained(tmp_path / "towers")
    with pytest.raises(InputError, match="has changed since"):
        Classifier.load(tmp_path / "b").predict(new)


def test_the_towers_run_only_as_deep_as_the_head_reads(tmp_path, cache):
    batch = examples(5, 0)

    def features_for(kind):
        spec = BaselineSpec.from_config(config_of(kind, tmp_path).model.to_dict(), [])
        towers = FrozenTowers(spec, Preprocessor(spec), "float32")
        return towers(towers.entries(batch), 4).features

    def stored():
        with diskcache.Cache(*cache.iterdir()) as entries:
            return {name for key in entries for name in np.load(io.BytesIO(entries[key]))}

    shallow = features_for("siglip_fusion")
    assert stored() == {"words", "patches"}
    deep = features_for("siglip")
    assert stored() == {"words", "patches", "text", "image"}
    shutil.rmtree(cache)
    whole = features_for("siglip") | features_for("siglip_fusion")
    for name, rows in (shallow | deep).items():
        np.testing.assert_allclose(rows, whole[name], atol=2e-3)


def test_the_fusion_head_is_whitened_alike_whether_or_not_the_towers_are_frozen(tmp_path):
    splits, means = {"train": ExampleList(examples(20, 0))}, []
    for frozen in (False, True):
        config = config_of("siglip_fusion", tmp_path, **{"model.frozen": frozen})
        params = task.build(config, splits).init()
        means.append(np.linalg.norm(params["state:head.fusion.patch_whitening.mean"], axis=1))
    np.testing.assert_allclose(*means, rtol=0.02)
    assert means[0].min() > 0


def test_what_a_checkpoint_lacks_is_found_before_any_data(tmp_path, monkeypatch):
    config, weights = (
        config_of("clip", tmp_path, **{"model.frozen": False}),
        tmp_path / "towers/model.safetensors",
    )
    check(config)
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged or cut off"):
        check(config)
    weights.rename(weights.with_name("pytorch_model.bin"))
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match="needs PyTorch"):
        check(config)
    weights.with_name("pytorch_model.bin").unlink()
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        check(config)


def test_a_sweep_does_not_average_seeds_of_different_towers(tmp_path):
    config_of("siglip", tmp_path)
    splits = {"train": ExampleList(examples(12, 0)), "test": ExampleList(examples(4, 1))}
    changes = {"model.pretrained": str(tmp_path / "towers"), "train.batch_size": 12}
    seeds = sweep([runs("siglip", 2, changes | {"train.epochs": 1.0})], [])
    reproduce(seeds, lambda _: splits, tmp_path / "sweep", task_count=2)
    other = torch_siglip()
    other.logit_bias.data += 1
    parity.save_checkpoint(other, tmp_path / "towers")
    with pytest.raises(InputError, match=r"sha256_of\.pretrained_model"):
        reproduce(seeds, lambda _: splits, tmp_path / "sweep")
