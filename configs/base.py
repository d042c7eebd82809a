"""What the experiments share. docs/splits.md and docs/models.md explain every field."""

from ml_collections import ConfigDict

RED_CUBES = (("red", "cube"),)
ALL_ATTRIBUTES = ("size", "color", "material", "shape")


def experiment(task: str) -> ConfigDict:
    return ConfigDict({"task": task, "seed": 0, "checkpoint_every": 200})


def paper_data(split: str) -> ConfigDict:
    """One of the paper's splits: "1hop", "2hop", "3hop" or "no_red_cubes"."""
    held_out = split == "no_red_cubes"
    return ConfigDict(
        {
            "seed": 0,
            "train_size": 10_000,
            "val_size": 5_000,
            "test_size": 1_000,
            "family": "removal",
            "templates": "",
            "hops": (1 if held_out else int(split.removesuffix("hop")),),
            "test_hops": (1, 2, 3),
            "strict_test_hops": (),
            "attributes": ("color", "shape"),
            "synonyms": True,
            "strict": False,
            "held_out": RED_CUBES if held_out else (),
            "held_out_of": "questions",
            "shots": 0,
            "min_objects": 3,
            "max_objects": 10,
            "image_size": (),
            "clevr": "",
        }
    )
