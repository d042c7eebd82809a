"""Trains the concept learner, from answers or from scenes with pixel positions."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import jax
from flax import nnx
from ml_collections import ConfigDict

from jaxvqa.config import check_at_least
from jaxvqa.data.datasets import Splits
from jaxvqa.errors import InputError, check_choice
from jaxvqa.evaluation.breakdown import Tally
from jaxvqa.evaluation.metrics import measure
from jaxvqa.evaluation.scene_metrics import scene_metrics
from jaxvqa.models.concepts import losses, pictures
from jaxvqa.models.concepts.batches import Batches
from jaxvqa.models.concepts.perceiver import ConceptPerceiver, network_of
from jaxvqa.nn.parameters import Params, binder, params_of
from jaxvqa.storage.weights import Weights
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.training.optimizers import muon
from jaxvqa.training.tasks import Phase, Task
from jaxvqa.worlds.loading import as_stored, world_of


def build(config: ConfigDict, splits: Splits) -> Task:
    check(config)
    world, from_scenes = as_stored(world_of(config)), config.from_scenes
    if not (groups := pictures.by_picture(splits["train"])):
        raise InputError("there are no examples to train on")
    most = pictures.most_objects(groups, config.model.objects, from_scenes)
    seen, framing = pictures.pictures_of(
        groups, world, most, config.model.longest_side, from_scenes
    )
    metadata = {"images": len(seen), "objects": most, "framing": dataclasses.asdict(framing)}
    metadata["unasked"] = pictures.unasked(groups, world, from_scenes)
    perceiver = ConceptPerceiver(config.model, metadata, world_of(config))
    batches = Batches(seen, framing, config.questions_per_step, config.seed)
    validation = list(itertools.islice(splits["val"], config.validation_examples))

    def make_model() -> Any:
        # The default generator takes several seconds longer to compile.
        rngs = nnx.Rngs(jax.random.key(config.seed, impl="unsafe_rbg"))
        return network_of(config.model, metadata, world, rngs)

    bind = binder(make_model)

    def validate(params: Params) -> dict[str, float]:
        return {
            "accuracy": _answers(perceiver.using(params), validation)[0]["answer_accuracy"] or 0
        }

    def phase(name: str, loss: Callable, views: int, stream: int) -> Phase:
        options = config[name]
        return Phase(
            name,
            options.steps,
            muon(options.learning_rate, options.steps, config.weight_decay),
            lambda params, batch, key: loss(bind(params), batch, key),
            functools.partial(batches, options.batch_size, views, name == "readings", stream),
            validate=None if name == "grid" else validate,
            validate_every=config.validate_every,
        )

    def test(params: Params) -> dict[str, Any]:
        return results_of(perceiver.using(params), splits)

    phases = [phase("grid", losses.grid_loss, 1, 0), phase("readings", losses.reading_loss, 2, 1)]
    if from_scenes:
        phases = [phase("scenes", losses.scene_loss, 1, 2)]
    return Task(jax.jit(lambda: params_of(make_model())), phases, test, metadata)


def evaluate(config: ConfigDict, weights: Weights, tests: Splits) -> dict[str, Any]:
    perceiver = ConceptPerceiver(config.model, weights.metadata, world_of(config))
    return results_of(perceiver.using(weights.params), tests)


def results_of(perceiver: Any, splits: Splits) -> dict[str, Any]:
    """Each test question's own program runs on the scene that is read off its image."""
    results, pooled = dict[str, Any](), Tally()
    for name in (name for name in splits if name.startswith("test")):
        results[name], outcomes = _answers(perceiver, splits[name], with_scenes=True)
        for example, is_right in outcomes:
            pooled.add(example.question, is_right)
    if results and (total := pooled.to_json())["interval"][0] <= total["majority"]:
        verdict = "Learning failed: the answers are no better than the majority answer."
        return {"splits": results, "verdict": verdict}
    return {"splits": results}


def _answers(
    perceiver: ConceptPerceiver, examples: Iterable[Example], with_scenes: bool = False
) -> tuple[dict[str, Any], list[tuple[Example, bool]]]:
    groups = pictures.by_picture(examples)
    scenes = list(perceiver.perceive(group[0].image or b"" for group in groups))
    asked = [(each, scene) for group, scene in zip(groups, scenes, strict=True) for each in group]
    answers = [try_execute(e.question.program or ("no_question",), scene) for e, scene in asked]
    metrics = measure((e for e, _ in asked), map(Prediction, answers))
    truths = [group[0].scene for group in groups] if with_scenes else [None]
    if all(truth and all(item.centre for item in truth.objects) for truth in truths):
        of_scenes = scene_metrics(filter(None, truths), scenes)
        metrics |= {"images": of_scenes.pop("count")} | of_scenes
    pairs = zip(asked, answers, strict=True)
    return metrics, [(e, answer == e.question.answer) for (e, _), answer in pairs]


def check(config: ConfigDict) -> None:
    if (world := world_of(config)).is_open:
        raise InputError(
            "concepts are learned for a world that lists its values, and not for GQA's"
        )
    for attribute in config.model.color_blind:
        check_choice("config.model.color_blind", attribute, world.attributes)
    check_at_least(config, 1, "questions_per_step", "validate_every", "validation_examples")
    check_at_least(config, 1, "model.objects")
    check_at_least(config, 32, "model.longest_side")
    for name in ("grid", "readings", "scenes"):
        check_at_least(config, 1, f"{name}.steps", f"{name}.batch_size")
