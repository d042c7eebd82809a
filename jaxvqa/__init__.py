"""Compositional generalization in visual question answering, in JAX and Flax.

The names below are the public API. Each is imported on first use, so that the commands that need
no model start without JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxvqa.classifier import Classifier
    from jaxvqa.config import load_config
    from jaxvqa.datasets import ExampleList
    from jaxvqa.errors import InputError
    from jaxvqa.evaluation.metrics import measure
    from jaxvqa.evaluation.scoring import score_files
    from jaxvqa.evaluation.trace_picture import draw_trace
    from jaxvqa.parser import Parser
    from jaxvqa.perception import Perceiver
    from jaxvqa.symbolic.executor import execute, trace
    from jaxvqa.symbolic.failures import ProgramError
    from jaxvqa.symbolic.question_files import read_questions
    from jaxvqa.symbolic.questions import Example, Prediction, Question
    from jaxvqa.symbolic.scene_files import read_scenes
    from jaxvqa.symbolic.scenes import Scene, SceneObject
    from jaxvqa.training.experiment import train_and_evaluate

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "Example",
    "ExampleList",
    "InputError",
    "Parser",
    "Perceiver",
    "Prediction",
    "ProgramError",
    "Question",
    "Scene",
    "SceneObject",
    "draw_trace",
    "execute",
    "load_config",
    "measure",
    "read_questions",
    "read_scenes",
    "score_files",
    "trace",
    "train_and_evaluate",
]
_HOMES = {
    "classifier": ("Classifier",),
    "config": ("load_config",),
    "datasets": ("ExampleList",),
    "errors": ("InputError",),
    "evaluation.metrics": ("measure",),
    "evaluation.scoring": ("score_files",),
    "evaluation.trace_picture": ("draw_trace",),
    "parser": ("Parser",),
    "perception": ("Perceiver",),
    "symbolic.executor": ("execute", "trace"),
    "symbolic.failures": ("ProgramError",),
    "symbolic.question_files": ("read_questions",),
    "symbolic.questions": ("Example", "Prediction", "Question"),
    "symbolic.scene_files": ("read_scenes",),
    "symbolic.scenes": ("Scene", "SceneObject"),
    "training.experiment": ("train_and_evaluate",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"jaxvqa.{module}"), name)
    raise AttributeError(f"module 'jaxvqa' has no attribute {name!r}")
