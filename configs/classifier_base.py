"""What the neural baselines share. docs/baselines.md explains every field."""

from typing import Any

from ml_collections import ConfigDict

from jaxvqa.configs.base import experiment, split_data

_FINE_TUNING = {
    "epochs": 10.0,
    "batch_size": 32,
    "accumulation": 1,
    "optimizer": "adamw",
    "learning_rate": 5e-5,
    "head_rate_factor": 1.0,
    "warmup": 0.0,
    "betas": (0.9, 0.999),
    "weight_decay": 0.0,
    "flip": False,
    "shift": 0,
    "in_memory": False,
    "validations": 10,
}
_FROM_SCRATCH = {
    "epochs": 14.0,
    "batch_size": 64,
    "optimizer": "muon",
    "learning_rate": 4e-3,
    "warmup": 0.05,
    "betas": (0.9, 0.98),
    "weight_decay": 0.05,
    "flip": True,
    "shift": 4,
    "in_memory": True,
    "validations": 5,
}
# The floor becomes about 0, so that a patch's embedding is mostly what stands on it.
_FLOOR = {"image_mean": (0.46, 0.46, 0.46), "image_std": (0.15, 0.15, 0.15)}
_TEXT_POSITIONS = {"max_position_embeddings": 64}


def _classifier(split: str, kind: str, pretrained: str = "") -> ConfigDict:
    config = experiment("classifier")
    config.data = split_data(split)
    config.data.image_size = (480, 320)
    config.model = {"kind": kind, "pretrained": pretrained, "dtype": "auto", "text_positions": 0}
    config.model.frozen = False
    config.train = _FINE_TUNING
    if config.data.balanced:  # no question of the paper's is as long as these
        config.model.text_positions = 128
    return config


def clip(split: str = "1hop") -> ConfigDict:
    config = _classifier(split, "clip", "openai/clip-vit-base-patch32")
    config.model.head = {"head": "linear", "dropout_rate": 0.1}
    return config


def vilt(split: str = "1hop") -> ConfigDict:
    config = _classifier(split, "vilt", "dandelin/vilt-b32-mlm")
    config.train.update(
        learning_rate=1e-4, head_rate_factor=10.0, warmup=0.1, betas=(0.9, 0.98), weight_decay=0.01
    )
    return config


def siglip(split: str = "1hop") -> ConfigDict:
    """The paper's linear head on frozen towers, at a rate that suits a head alone."""
    config = _classifier(split, "siglip", "google/siglip-base-patch16-224")
    config.checkpoint_every = 1000
    config.data.val_size = 1000
    config.model.update(frozen=True, head={"head": "linear", "dropout_rate": 0.1})
    config.train.update(batch_size=64, learning_rate=0.3, warmup=0.05, validations=2)
    return config


def siglip_fusion(split: str = "1hop") -> ConfigDict:
    config = siglip(split)
    config.model.kind = "siglip_fusion"
    config.model.head = {"width": 64, "layers": 1, "components": 96}
    config.train.update(
        batch_size=32, optimizer="muon", learning_rate=7e-3, betas=(0.9, 0.98), weight_decay=0.3
    )
    return config


def _small(split: str, kind: str) -> ConfigDict:
    config = _classifier(split, kind)
    config.checkpoint_every = 1000
    config.data.update(image_size=(96, 64), val_size=1000)
    config.train.update(_FROM_SCRATCH)
    config.train.flip = config.data.family not in (
        "relational",
        "clevr",
    )  # they tell left from right
    return config


def _tower(width: int, layers: int, heads: int) -> dict[str, Any]:
    return {
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
    }


def clip_small(split: str = "1hop") -> ConfigDict:
    config = _small(split, "clip")
    config.model.architecture = {
        "text_config": _tower(32, 1, 2) | _TEXT_POSITIONS,
        "vision_config": _tower(64, 2, 2) | {"image_size": 56, "patch_size": 8},
        "projection_dim": 32,
    }
    # Squeezed to a square: CLIP's own crop would cut off objects that have to be counted.
    square = {"size": {"height": 56, "width": 56}, "do_center_crop": False}
    config.model.image_processor = _FLOOR | square
    config.model.head = {"head": "linear", "dropout_rate": 0.0}
    config.train.head_rate_factor = 10.0
    return config


def vilt_small(split: str = "1hop") -> ConfigDict:
    config = _small(split, "vilt")
    patches = {"image_size": 96, "patch_size": 12}
    config.model.architecture = _tower(48, 3, 2) | _TEXT_POSITIONS | patches
    config.model.image_processor = _FLOOR | {"size": {"shortest_edge": 64}, "size_divisor": 12}
    return config


def question_only(split: str = "1hop") -> ConfigDict:
    """It reads the small baselines' own splits, so all three answer the same questions."""
    config = _small(split, "question_only")
    config.model.architecture = _tower(32, 2, 2) | _TEXT_POSITIONS
    config.train.update(epochs=5.0, flip=False, shift=0)
    return config


def own_baseline(split: str, network: type, **options: Any) -> ConfigDict:
    """Your `network(vocabulary, answers, rngs=rngs, **options)`, on the small baselines' data."""
    config = _small(split, "own")
    images = _FLOOR | {"size": {"height": 64, "width": 96}}
    config.model = ConfigDict({"network": network, "image_processor": images, **options})
    config.train.update(optimizer="adamw", learning_rate=1e-3)
    return config
