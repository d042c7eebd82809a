"""What the experiments share. docs/splits.md explains the fields of `data`."""

from collections.abc import Iterable
from typing import Any

from ml_collections import ConfigDict, FieldReference

from jaxvqa.errors import check_choice
from jaxvqa.symbolic.clevr import CLEVR, COGENT_B, ISOLATED, PAPER_PAIR

PAPER_SPLITS = ("1hop", "2hop", "3hop", "no_red_cubes")
RED_CUBES = (PAPER_PAIR,)
PAPER_ATTRIBUTES, ALL_ATTRIBUTES = ("color", "shape"), tuple(CLEVR.attributes)

_HOPS: dict[str, Any] = {"hops": (1, 2, 3), "attributes": PAPER_ATTRIBUTES}
STRUCTURAL_SPLITS: dict[str, dict[str, Any]] = {
    "isolated": _HOPS | {"family": "removal", "held_out": (f"{ISOLATED} & hop > hop",)},
    "order": _HOPS
    | {"family": "mixed", "held_out": ("add_objects > subtraction_set",), "order_matters": True}
    # If every addition had to matter, none could be undone, and training's order never would.
    | {"strict": False},
    "relational": _HOPS | {"family": "relational", "held_out": ("relate > relate",)},
    "depth": {"depths": (0, 1, 2, 3, 4, 5), "held_out": ("link > link > link",)},
    "nesting": {"held_out": ("union|intersect|equal_*|less_than|greater_than > same_*",)},
    "divergent": {"divergent": True},
    "cogent": {"held_out": tuple(map(" ".join, COGENT_B)), "held_out_of": "palette"},
}
# CLEVR's five types of question, with nothing held out.
WHOLE_SETS: dict[str, dict[str, Any]] = {
    "clevr": {},
    "clevr_varied": {"family": "clevr_varied", "balanced": False},
    "super_clevr": {"family": "clevr_varied", "balanced": False, "world": "super_clevr"},
}


def sweep(runs: Iterable[dict[str, Any]], outputs: Iterable[str]) -> ConfigDict:
    """`outputs` names the tables and plots that `jaxvqa reproduce` makes from the runs."""
    return ConfigDict({"runs": tuple(runs), "outputs": tuple(outputs), "max_seeds": 5, "only": ""})


def runs(
    config: str, seeds: int, overrides: dict[str, Any] | None = None, pixels: bool = False
) -> dict[str, Any]:
    """A config with seeds 0, 1, ...; with `pixels`, a parser is also tested from images."""
    return {"config": config, "seeds": seeds, "overrides": overrides or {}, "pixels": pixels}


def experiment(task: str) -> ConfigDict:
    return ConfigDict({"task": task, "seed": 0, "checkpoint_every": 200})


def large_scene_data() -> ConfigDict:
    """One hop on CLEVR's scenes to train; strict questions on 100 to 150 objects to test."""
    data = paper_data("1hop")
    data.update(attributes=ALL_ATTRIBUTES, val_size=1000, test_size=300, test_objects=(100, 150))
    data.update(test_hops=(), strict_test_hops=(1, 2, 3, 5, 10, 20, 50))
    return data


def gqa_data() -> ConfigDict:
    """For `--questions`, as GQA's scenes and questions are not generated."""
    data = paper_data("1hop")
    data.update(world="gqa", family="gqa")
    return data


def is_like_the_papers(split: str) -> bool:
    """Its four splits, and any other number of hops, such as "5hop"."""
    return split in PAPER_SPLITS or split.removesuffix("hop").isdigit()


def split_data(split: str) -> ConfigDict:
    """One of the paper's splits, of `STRUCTURAL_SPLITS` or of `WHOLE_SETS`."""
    if is_like_the_papers(split):
        return paper_data(split)
    check_choice("split", split, [*PAPER_SPLITS, *STRUCTURAL_SPLITS, *WHOLE_SETS])
    data = paper_data("1hop")
    data.update(family="clevr", attributes=ALL_ATTRIBUTES, balanced=True, val_size=1000)
    data.update(
        WHOLE_SETS[split] if split in WHOLE_SETS else {"strict": True} | STRUCTURAL_SPLITS[split]
    )
    return data


def paper_data(split: str) -> ConfigDict:
    """One of the paper's splits: "1hop", "2hop", "3hop" or "no_red_cubes"."""
    held_out = split == "no_red_cubes"
    return ConfigDict(
        {
            "seed": 0,
            "world": FieldReference(CLEVR.name, object),  # a name, a file or a `World`
            "train_size": 10_000,
            "val_size": 5_000,
            "test_size": 1_000,
            "family": "removal",
            "templates": "",
            "hops": (1 if held_out else int(split.removesuffix("hop")),),
            "test_hops": (1, 2, 3),
            "strict_test_hops": (),
            "attributes": PAPER_ATTRIBUTES,
            "synonyms": True,
            "strict": False,
            "held_out": RED_CUBES if held_out else (),
            "held_out_of": "questions",
            "shots": 0,
            "min_objects": 3,
            "max_objects": 10,
            "test_objects": (),
            "image_size": (),
            "clevr": "",
            "in_memory": False,
            "balanced": False,
            "depths": (0, 1, 2, 3),
            "test_templates": "",
            "divergent": False,
            "order_matters": False,
        }
    )
