"""Makes and streams jaxvqa's data. The names below are its public API."""

from data_pipelines.experiments import load_splits, picture
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.splits import define_splits, generate

__all__ = ["SceneSampler", "define_splits", "generate", "load_splits", "picture"]
