"""Training a parser: supervised on a few programs, then REINFORCE on answers."""

import dataclasses
import functools
import itertools
from collections import Counter
from typing import Any, cast

import jax
import numpy as np
import optax
from flax import nnx
from ml_collections import ConfigDict

from jaxvqa.config import check_at_least
from jaxvqa.data.datasets import Dataset, ExampleList, Splits
from jaxvqa.data.vocabulary import Tokenizer, tokenizer_of
from jaxvqa.errors import InputError, check_choice
from jaxvqa.evaluation.metrics import Predict, flat_program, input_of, measure_tests
from jaxvqa.models.parsers.architecture import Architecture
from jaxvqa.models.parsers.chart.objectives import Checking, is_misfit
from jaxvqa.models.parsers.copying import copying, with_pointers
from jaxvqa.models.parsers.curricula import Curriculum
from jaxvqa.models.parsers.families import architecture_for, parser_family
from jaxvqa.models.parsers.fine_tuning import Start
from jaxvqa.models.parsers.objectives import ADVANTAGES
from jaxvqa.models.parsers.parser import Parser
from jaxvqa.models.parsers.role_tagger.search import Search
from jaxvqa.models.photographs import FITTED
from jaxvqa.nn.parameters import Params, params_of
from jaxvqa.symbolic.questions import Example
from jaxvqa.symbolic.world import World
from jaxvqa.training.tasks import Phase, Task
from jaxvqa.worlds.loading import as_stored, world_of

# Nats for each program. Above this, answers are right by luck and accuracy often falls for a while.
_FITTED_LOSS = 1.0
_RARE = 4


def build(config: ConfigDict, splits: Splits) -> Task:
    check(config)
    model, family, world = config.model, parser_family(config.model), world_of(config)
    start = Start.of(config, world) if "init" in config else None

    def architecture_with(metadata: dict[str, Any]) -> Architecture:
        return architecture_for(model.to_dict(), metadata, as_stored(world).text)

    tokenize = architecture_with(start.metadata).words if start else tokenizer_of(model, world)
    survey = _survey(splits["train"], tokenize, config.supervised.programs)
    metadata, annotated = survey.metadata(world), survey.annotated
    if start:
        metadata = start.extended(survey.words, metadata)
    else:
        metadata |= family.metadata(model, survey.words, metadata["tokens"], world)
    architecture = architecture_with(metadata)
    validation = list(itertools.islice(splits["val"], config.validation_examples))

    def predict(params: Params) -> Predict:
        parser = Parser(architecture, params, metadata.get(FITTED))
        return functools.partial(parser.predict, warn=False, doubt=architecture.everyday)

    def validate(params: Params) -> dict[str, float]:
        # Looking at photographs is slow, and tells less of a parser than its programs do.
        predictions = predict(params)([dataclasses.replace(e, image=None) for e in validation])
        right = [
            # Programs are looked at only where a user's question has no answer or scene to go by.
            prediction.program == flat_program(example.question, example.world)
            if example.question.answer is None or example.scene is None
            else prediction.answer == example.question.answer
            for example, prediction in zip(validation, predictions, strict=True)
        ]
        return {"accuracy": sum(right) / len(right)}

    def phase(
        name: str, data: Dataset, loss: Any, encode: Any = lambda x, _: x, prepare: Any = None
    ) -> Phase:
        options = config[name]
        curriculum = Curriculum(config.curriculum, options.stage_steps)
        return Phase(
            name=name,
            steps=options.steps,
            optimizer=_optimizer(options),
            loss=loss,
            batches=lambda step: map(
                encode,
                curriculum.batches(data, options.batch_size, config.seed, step),
                itertools.count(step),
            ),
            prepare=prepare,
            validate=validate,
            validate_every=options.validate_every,
            target=options.target if config.stop_early else None,
            patience=options.patience if config.stop_early else None,
        )

    phases = []
    if annotated and config.supervised.steps:
        questions = [example.question for example in annotated]
        supervised = family.supervised(architecture, questions, config.supervised)
        data = supervised.dataset(annotated)
        fitting = phase("supervised", data, supervised.loss, supervised.batch)
        # Only where answers will go on to teach what the programs lack.
        final = (
            config.supervised.get("final_loss")
            if config.stop_early and config.reinforce.steps
            else None
        )
        phases.append(
            dataclasses.replace(fitting, fitted_loss=_FITTED_LOSS, final_loss=final or None)
        )
    # A trained parser has nothing to learn from the answers of questions that have programs.
    reinforces = config.reinforce.steps and not (
        start and phases and len(annotated) == survey.count
    )
    if (config.search.steps or reinforces) and not survey.answered:
        raise InputError(
            "learning from answers needs an answer and a scene for every training question; "
            "to learn from programs alone, pass --config.reinforce.steps=0"
        )
    if config.search.steps:
        searched = list(itertools.islice(splits["train"], config.search.questions))
        search = Search(architecture, searched)
        phases.append(phase("search", ExampleList(search.examples), search.loss, search.batch))
    if reinforces:
        options = config.reinforce
        policy = family.reinforce(architecture, options.samples, ADVANTAGES[options.advantage])
        data = policy.dataset(splits["train"])
        trying = phase("reinforce", data, policy.loss, prepare=policy.prepare)
        # Once a parser has learned a little, few samples differ from their question's mean.
        rows = family.block_rows if options.advantage == "question_mean" else None
        phases.append(dataclasses.replace(trying, block_rows=rows))
    if not phases:
        raise InputError("there is nothing to train on: no annotated programs and no REINFORCE")

    if model.get("checker") and not start:
        if not survey.misfits:
            raise InputError(
                "there are no misfits to train a checker on; set config.model.checker=0"
            )
        checking = Checking(architecture)
        data = checking.dataset(splits["train"])
        phases.append(phase("checking", data, checking.loss, checking.batch))

    if world.is_open and survey.pictured:
        from jaxvqa.models.photographs.fitting import fit

        metadata[FITTED] = fit(splits["train"])

    def evaluate(params: Params) -> dict[str, Any]:
        tests = (example for name in splits if name.startswith("test") for example in splits[name])
        return {"input": input_of(tests), "splits": measure_tests(predict(params), splits)}

    def init() -> Params:
        if start:
            return start.params(params_of(cast(nnx.Module, architecture.abstract)))
        # It runs once, and XLA's default effort would double the time that it takes to compile.
        quickly = {"xla_backend_optimization_level": 1}
        return jax.jit(architecture.init, compiler_options=quickly)(np.uint32(config.seed))

    probe = architecture.probe if "network" in model else None
    return Task(init, phases, evaluate, metadata, probe)


def _optimizer(options: ConfigDict) -> optax.GradientTransformation:
    if options.get("decay"):
        rate = optax.linear_schedule(options.learning_rate, 0, options.steps)
        return optax.chain(optax.clip_by_global_norm(1.0), optax.adam(rate, b2=0.99))
    adam = optax.adam(options.learning_rate, *options.get("betas", ()))
    return (
        optax.chain(optax.clip_by_global_norm(clip), adam)
        if (clip := options.get("clip"))
        else adam
    )


@dataclasses.dataclass
class _Survey:
    """What a training set holds."""

    words: Counter[str] = dataclasses.field(default_factory=Counter)  # but for those of misfits
    tokens: Counter[str] = dataclasses.field(default_factory=Counter)
    annotated: list[Example] = dataclasses.field(default_factory=list)  # the first with programs
    longest: int = 0
    count: int = 0
    misfits: int = 0
    answered: bool = True  # whether all are
    pictured: bool = False  # whether any is

    def metadata(self, world: World) -> dict[str, Any]:
        """In an open world rare words stay unknown, so that a parser learns to read such words."""
        words, tokens = list(self.words), set(self.tokens)
        if world.is_open:
            words = [word for word in words if self.words[word] >= _RARE]
            valued = {token for token in tokens if "[" in token}
            tokens -= {token for token in valued if self.tokens[token] < _RARE}
            tokens |= set(map(copying, valued))
        vocabularies = {"words": sorted(words), "tokens": sorted(tokens)}
        return vocabularies | {"longest_program": self.longest}


def _survey(train: Dataset, tokenize: Tokenizer, programs: int) -> _Survey:
    found = _Survey()
    for example in train:
        found.count += 1
        found.pictured |= example.image is not None
        found.answered &= example.question.answer is not None and example.scene is not None
        if is_misfit(example.question):
            found.misfits += 1
            continue
        found.words.update(words := tokenize(example.question.text))
        if program := flat_program(example.question, example.world):
            pointed = with_pointers(program, words, example.world)
            found.tokens.update(copying(each) if "@" in each else each for each in pointed)
            found.longest = max(found.longest, len(program))
            if len(found.annotated) < programs:
                found.annotated.append(example)
    return found


def check(config: ConfigDict) -> None:
    tokenizer_of(config.model)
    check_choice("advantage", advantage := config.reinforce.advantage, ADVANTAGES)
    check_at_least(config, 0, "supervised.programs")
    parser_family(config.model).check(config)
    check_at_least(config, 1, "validation_examples", "search.questions")
    check_at_least(config, 1 if advantage == "batch_mean" else 2, "reinforce.samples")
    for phase in ("supervised", "search", "reinforce"):
        check_at_least(
            config, 0, f"{phase}.steps", f"{phase}.stage_steps", f"{phase}.learning_rate"
        )
        check_at_least(
            config, 1, f"{phase}.batch_size", f"{phase}.validate_every", f"{phase}.patience"
        )
