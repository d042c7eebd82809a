"""TensorFlow, which here only reads and writes files: it sees no GPU, and says nothing of them."""

import os

# JAX's XLA and TensorFlow's each read the level once. JAX's errors matter, so it goes first.
import jax  # noqa: F401

_level, os.environ["TF_CPP_MIN_LOG_LEVEL"] = os.environ["TF_CPP_MIN_LOG_LEVEL"], "3"
import tensorflow as tf  # noqa: E402
import tensorflow_datasets as tfds  # noqa: E402

tf.config.set_visible_devices([], "GPU")
tfds.disable_progress_bar()
os.environ["TF_CPP_MIN_LOG_LEVEL"] = _level
__all__ = ["tf", "tfds"]
