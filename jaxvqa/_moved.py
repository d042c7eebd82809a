"""Keeps released import paths working. Nothing inside the project uses them."""

import importlib.util
import pkgutil
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def _each(old: str, new: str, names: str) -> dict[str, str]:
    return {old + name: new + name for name in names.split()}


# Where each released module is now, and each "module:name" that did not simply go with it.
# A name without a module is in the same one as before, or the one that took its place.
MOVED = {
    **_each("jaxvqa.", "jaxvqa.storage.", "files formats json_records weights"),
    **_each("jaxvqa.", "jaxvqa.data.", "camera datasets images user_files vocabulary"),
    **_each("jaxvqa.", "jaxvqa.models.baselines.", "classifier preprocessing"),
    **_each("jaxvqa.models.", "jaxvqa.nn.", "hub_weights lstm parameters transformer"),
    **_each("jaxvqa.models.", "jaxvqa.models.parsers.", "lstm_parser readings recursive_parser"),
    **_each("jaxvqa.models.", "jaxvqa.models.baselines.", "clip question_only vilt"),
    **_each("jaxvqa.training.", "jaxvqa.models.parsers.", "curricula objectives search"),
    **_each("jaxvqa.training.", "jaxvqa.models.baselines.", "augmentation optimizers"),
    **_each("jaxvqa.evaluation.", "jaxvqa.replies.", "free_text mentions prose"),
    **_each("jaxvqa.scoring.", "jaxvqa.replies.", "free_text mentions prose"),
    "jaxvqa.symbolic.question_files": "jaxvqa.data.files.questions",
    "jaxvqa.symbolic.scene_files": "jaxvqa.data.files.scenes",
    **_each("jaxvqa.evaluation.prediction_", "jaxvqa.scoring.prediction_", "files records tables"),
    **_each("jaxvqa.evaluation.", "jaxvqa.sweeps.", "groups plots result_tables"),
    **_each("jaxvqa.evaluation.audit_", "jaxvqa.audit.", "leaks profile"),
    **_each("data_pipelines.", "data_pipelines.questions.", "families instantiation"),
    **_each("data_pipelines.", "data_pipelines.questions.", "templates wording"),
    **_each("data_pipelines.export_", "data_pipelines.export.", "card harnesses layout"),
    **_each("data_pipelines.export_", "data_pipelines.export.", "lmms_task parquet scenes"),
    "jaxvqa.allocator": "jaxvqa.training.allocator",
    "jaxvqa.answering": "jaxvqa.models.answering",
    "jaxvqa.parser": "jaxvqa.models.parsers.parser",
    "jaxvqa.perception": "jaxvqa.models.perception.perceiver",
    "jaxvqa.evaluation.audit": "jaxvqa.audit.findings",
    "jaxvqa.evaluation.sheets": "jaxvqa.data.files.sheets",
    "jaxvqa.evaluation.scoring": "jaxvqa.scoring.verdicts",
    "jaxvqa.evaluation.sweeps": "jaxvqa.sweeps.runs",
    "jaxvqa.models.baselines": "jaxvqa.models.baselines.blueprint",
    "jaxvqa.models.parser_network": "jaxvqa.models.parsers.network",
    "jaxvqa.models.scene_encoder": "jaxvqa.models.perception.scene_encoder",
    "jaxvqa.training.checkpoints": "jaxvqa.storage.checkpoints",
    "jaxvqa.training.classifier_task": "jaxvqa.models.baselines.task",
    "jaxvqa.training.experiment": "jaxvqa.models.experiment",
    "jaxvqa.training.parser_task": "jaxvqa.models.parsers.task",
    "jaxvqa.training.scene_batches": "jaxvqa.models.perception.batches",
    "jaxvqa.training.scene_encoder_loss": "jaxvqa.models.perception.loss",
    "jaxvqa.training.scene_encoder_task": "jaxvqa.models.perception.task",
    "data_pipelines.builder": "data_pipelines.shards",
    "data_pipelines.export": "data_pipelines.export.benchmark",
    "data_pipelines.perception_data": "data_pipelines.annotated_images",
    "jaxvqa.answering:Eyes": "CachedPerceiver",
    "jaxvqa.parser:NETWORKS": "jaxvqa.models.parsers.architecture:NETWORKS",
    "jaxvqa.models.lstm_parser:END": "jaxvqa.models.parsers.sequence_parser:END",
    "jaxvqa.training.experiment:TASKS": "jaxvqa.models.registry:MODEL_FAMILIES",
    "jaxvqa.training.loop:Metrics": "jaxvqa.training.reporter:Metrics",
    "jaxvqa.evaluation.prediction_records:Prediction": "PredictionRecord",
    "jaxvqa.evaluation.prediction_records:Predictions": "PredictionFile",
    "jaxvqa.evaluation.prediction_records:column_name": "jaxvqa.data.files.fields:column_name",
    "jaxvqa.evaluation.prediction_tables:split_table": "jaxvqa.data.files.tables:split_table",
    "jaxvqa.evaluation.report:VERDICTS": "OUTCOMES",
    **_each("jaxvqa.evaluation.scoring:", "jaxvqa.scoring.scorer:", "score score_files"),
    "jaxvqa.evaluation.sweeps:read_records": "read_runs",
    "jaxvqa.evaluation.sweeps:write_records": "write_runs",
    "jaxvqa.models.readings:END": "END_ROLE",
    "jaxvqa.training.scene_batches:Annotated": "AnnotatedImage",
    "data_pipelines.builder:build": "build_shards",
    "data_pipelines.builder:load_splits": "load_shards",
    "data_pipelines.export_scenes:Exhibit": "SceneFiles",
    "data_pipelines.export_scenes:Posed": "ExportItem",
    "data_pipelines.export_scenes:posed": "split_items",
    "data_pipelines.export_scenes:posed_about": "items_about",
    "data_pipelines.perception_data:Annotated": "AnnotatedImage",
    "data_pipelines.perception_data:load_splits": "load_annotated_images",
    "data_pipelines.renderer.rendering:MAX_OBJECTS": "MAX_DRAWN_OBJECTS",
    "data_pipelines.renderer.solids:NOTHING": "NO_SOLID",
    "data_pipelines.scene_sampler:MAX_OBJECTS": "MAX_SAMPLED_OBJECTS",
    "data_pipelines.scene_sources:Shown": "SceneAndImage",
}


class _Importer(MetaPathFinder, Loader):
    """An old path gives the very module that moved, so patching one patches the other."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not any(old.partition(":")[0] == name for old in MOVED):
            return None
        return ModuleSpec(name, self, loader_state=PathFinder.find_spec(name, path))

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if module.__spec__ and (real := module.__spec__.loader_state):
            module = sys.modules[name] = importlib.util.module_from_spec(real)
            real.loader.exec_module(module)
        else:
            module = sys.modules[name] = importlib.import_module(MOVED[name])

        def former(attribute: str) -> Any:
            if new := MOVED.get(f"{name}:{attribute}"):
                return pkgutil.resolve_name(new) if ":" in new else getattr(module, new)
            # A package that has taken a module's path also gives that module's names.
            if real and name in MOVED and not _is_its_own(name, attribute):
                return getattr(importlib.import_module(MOVED[name]), attribute)
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")

        vars(module)["__getattr__"] = former


def _is_its_own(package: str, attribute: str) -> bool:
    return attribute.startswith("__") or bool(importlib.util.find_spec(f"{package}.{attribute}"))


sys.meta_path.insert(0, _Importer())
