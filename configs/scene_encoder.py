"""The scene encoder, trained on our renders alone.

    jaxvqa train --config=scene_encoder --export=jaxvqa/pretrained/scene_encoder.safetensors

It takes hours on a CPU. docs/perception.md has the scores.
"""

from ml_collections import ConfigDict

from jaxvqa.configs import base


def get_config() -> ConfigDict:
    config = base.experiment("scene_encoder")
    config.data = ConfigDict(
        {
            "seed": 0,
            "train_size": 10_000,
            "occluded_size": 20_000,
            "hardest_of": 5,
            "val_size": 500,
            "test_size": 2_000,
            "min_objects": 6,
            "max_objects": 10,
            "render": {"width": 336, "height": 224, "samples": 3, "variation": 0.25},
            "clevr": "",
        }
    )
    config.model = ConfigDict({"detector_widths": (32, 64), "inspector_widths": (32, 64, 96, 128)})
    config.steps = 15_000
    config.batch_size = 16
    config.crops_per_image = 6
    config.cached_images = 30_000
    config.learning_rate = 3e-3
    config.weight_decay = 0.1
    config.validate_every = 2_500
    config.checkpoint_every = 500
    return config
