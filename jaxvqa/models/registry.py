"""One record for each model family: its data, how it is built and how it answers."""

import dataclasses
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any, Literal

from jaxvqa.errors import check_choice
from jaxvqa.symbolic.analysis.patterns import description
from jaxvqa.symbolic.clevr import CLEVR

Config = Mapping[str, Any]  # as JSON


@dataclasses.dataclass(frozen=True)
class ModelFamily:
    """Code is given by its path and imported on use, so that no family waits for another's."""

    # A module with `build(config, splits) -> Task` and perhaps `check(config)`. An encoder has no
    # `answerer`, and its module has `evaluate(config, weights, tests)`.
    task: str
    data: Literal["questions", "annotated images"] = "questions"
    reads: Literal["annotated scenes", "pixels"] = "pixels"
    # A class with `from_weights(weights, code)`, whose `predict(examples)` gives predictions.
    answerer: str | None = None
    model_name: Callable[[Config], str] = lambda config: config["task"]
    defaults: str | None = None  # the shipped config whose values stand for keys that a run lacks
    learns_concepts: bool = False  # from many questions about each image, and from their programs

    def module(self) -> Any:
        return importlib.import_module(self.task)

    def answering_class(self) -> Any:
        return pkgutil.resolve_name(self.answerer) if self.answerer else None


def _parser_name(config: Config) -> str:
    if config["model"]["name"] != "lstm":
        return config["model"]["name"]
    if config["model"]["width"] < 256:
        return "nsvqa_small"
    return "nsvqa_original" if config["reinforce"]["advantage"] == "batch_mean" else "nsvqa"


def _baseline_name(config: Config) -> str:
    kind = config["model"]["kind"]
    if config["model"].get("frozen"):
        return f"{kind}_frozen"
    return kind if config["model"]["pretrained"] or kind == "question_only" else f"{kind}_small"


# By `config.task`.
MODEL_FAMILIES: dict[str, ModelFamily] = {
    "parser": ModelFamily(
        "jaxvqa.models.parsers.task",
        reads="annotated scenes",
        answerer="jaxvqa.models.parsers.parser:Parser",
        model_name=_parser_name,
        defaults="nsvqa",
    ),
    "classifier": ModelFamily(
        "jaxvqa.models.baselines.task",
        answerer="jaxvqa.models.baselines.classifier:Classifier",
        model_name=_baseline_name,
        defaults="clip",
    ),
    "concepts": ModelFamily(
        "jaxvqa.models.concepts.task", defaults="concepts", learns_concepts=True
    ),
    "scene_encoder": ModelFamily(
        "jaxvqa.models.perception.task", data="annotated images", defaults="scene_encoder"
    ),
}


def family_of(config: Config) -> ModelFamily:
    check_choice("task", config["task"], MODEL_FAMILIES)
    return MODEL_FAMILIES[config["task"]]


def describe_run(config: Config) -> dict[str, Any]:
    """What a run's record says of its model and its training split, from the config's content."""
    family, model, data = family_of(config), config.get("model", {}), config.get("data", {})
    world = "" if data.get("world", CLEVR.name) == CLEVR.name else f"{data['world']}_"
    notes = {
        "without the world's words": world and model.get("world_words") is False,
        "fine-tuned": "init" in config,
        "original tokenizer": model.get("tokenizer") == "original",
        "strict splits": data.get("strict") and not data.get("balanced") and "files" not in config,
    }
    return {
        "model": model.get("network") or family.model_name(config),
        "input": "the questions alone" if model.get("kind") == "question_only" else family.reads,
        "trained_on": world + ("own_files" if "files" in config else _split_name(data, not world)),
        "notes": [note for note, applies in notes.items() if applies],
    }


def _split_name(data: Config, is_clevr: bool) -> str:
    """The paper's are "1hop", "2hop", "3hop" and "no_red_cubes"; no other split is so named."""
    if data.get("templates"):
        return "templates"
    if data.get("family", "").startswith("everyday"):
        return data["family"]
    if not {"family", "hops", "held_out", "held_out_of", "shots", "attributes"} <= data.keys():
        return ""
    hops, nests = (
        sorted(set(data["hops"])),
        data["family"].startswith("clevr") and data["family"] != "clevr_math",
    )
    parts = [] if data["family"] == "removal" else [data["family"]]
    if nests:
        parts.append("depth" + "+".join(map(str, data["depths"])))
    elif hops != [1] or not data["held_out"]:
        parts.append("+".join(map(str, hops)) + "hop")
    for item in data["held_out"]:
        words = (is_clevr and description(item)) if isinstance(item, str) else item
        parts.append(f"no_{'_'.join(words)}s" if words else f"no_({item})")
    others = {
        f"in_{data['held_out_of']}": data["held_out"] and data["held_out_of"] != "questions",
        "divergent": data.get("divergent"),
        "balanced_strict" if data.get("strict") else "balanced": data.get("balanced"),
        f"{data['shots']}shot": data["shots"],
        "_".join(data["attributes"]): set(data["attributes"]) != {"color", "shape"},
    }
    return "_".join([*parts, *(name for name, applies in others.items() if applies)])
