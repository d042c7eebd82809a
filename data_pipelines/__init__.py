"""Makes and streams jaxvqa's data. The names below are its public API."""

from data_pipelines.loading import load_splits, picture
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.splits.definition import define_splits
from data_pipelines.splits.generation import generate

__all__ = ["SceneSampler", "define_splits", "generate", "load_splits", "picture"]
