"""Questions that nest links to any depth, in the wording of CLEVR's templates."""

import random
from typing import Any

from jaxvqa.symbolic.clevr import CLEVR

_KINDS = dict(zip("ZCMS", CLEVR.attributes, strict=True))


def nested_template(depth: int, rng: random.Random) -> dict[str, Any]:
    """Each link is a relation or a shared attribute, with even chances."""

    def names(level: int) -> list[str]:
        return [f"<{letter}{level}>" for letter in _KINDS]

    phrase = f"the {' '.join(names(0))}"
    nodes: list[dict[str, Any]] = [{"type": "scene"}]
    types = {name: _KINDS[name[1]] for level in range(depth + 1) for name in names(level)}

    def add(operator: str, *values: str) -> None:
        nodes.append({"type": operator, "inputs": [len(nodes) - 1], "side_inputs": values})

    add("filter_unique", *names(0))
    for level in range(1, depth + 1):
        if rng.random() < 0.5:
            types[relation := f"<R{level}>"] = "relation"
            link = f"[that is] {relation}"
            add("relate_filter_unique", relation, *names(level))
        else:
            link = f"that is the same {(shared := rng.choice(list(CLEVR.attributes)))} as"
            add(f"same_{shared}")
            add("filter_unique", *names(level))
        phrase = f"the {' '.join(names(level))} {link} {phrase}"
    add(f"query_{(asked := rng.choice(list(CLEVR.attributes)))}")
    hidden = next(name for name in names(depth) if types[name] == asked)
    return {
        "text": [
            f"What is the {asked} of {phrase}?",
            f"There is a {phrase[4:]}; what is its {asked}?",
        ],
        "nodes": nodes,
        "params": [{"name": name, "type": kind} for name, kind in types.items()],
        "constraints": [{"type": "NULL", "params": [hidden]}],
    }
