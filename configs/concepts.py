"""The concept learner, which learns to see from answers: `--config=concepts:1hop`.

With `--world=W --questions=F --images=DIR` it learns from your files. docs/concepts.md says how.
"""

from ml_collections import ConfigDict

from jaxvqa.configs import base


def get_config(split: str = "1hop") -> ConfigDict:
    config = base.experiment("concepts")
    config.data = base.split_data(split)
    config.data.update(attributes=base.ALL_ATTRIBUTES, image_size=(240, 160))
    config.data.update(train_size=100_000, val_size=500, test_size=1000)
    if base.is_like_the_papers(split):
        config.data.strict_test_hops = (3,)
    config.images = 5000  # that the training questions are about
    config.parser = "shipped"  # for questions that come with no program
    config.from_scenes = False
    config.model = ConfigDict(
        {
            "detector_widths": (32, 64),
            "inspector_widths": (32, 48, 64, 128),
            "objects": 8,
            "longest_side": 240,
            "color_blind": ("shape",) if split == "cogent" else (),
        }
    )
    config.grid = _phase(2500, 16, 4e-3)
    config.readings = _phase(5000, 16, 4e-3)
    config.scenes = _phase(4000, 32, 4e-3)
    config.update(questions_per_step=24, weight_decay=0.05)
    config.update(validate_every=1000, validation_examples=500, checkpoint_every=500)
    return config


def _phase(steps: int, batch_size: int, learning_rate: float) -> ConfigDict:
    return ConfigDict({"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate})
