"""Templates for questions about parts, in the three forms that Super-CLEVR asks them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_TYPES = {"Z": "size", "C": "color", "M": "material", "S": "shape", "P": "partname"}
_VEHICLE, _PART, _OTHER = "<Z> <C> <M> <S>", "<C1> <M1> <P1>", "<C2> <M2> <P2>"


class _Form(NamedTuple):
    subject: str  # the parameters of what is asked about
    phrases: Sequence[str]
    steps: Sequence[str]  # each an operator with its parameters, applied to the step before
    distinct: tuple[int, ...] = ()  # two nodes that must give different parts


_FORMS = (
    _Form(
        _PART,
        [f"{_PART} {link} the {_VEHICLE}" for link in ("of", "of", "on")],
        [f"filter_unique {_VEHICLE}", "object2part", f"partfilter_unique {_PART}"],
    ),
    _Form(
        _VEHICLE,
        [f"{_VEHICLE} {link} a {_PART}" for link in ("that has", "that has", "with")],
        [
            f"filter {_VEHICLE}",
            "object2part",
            f"partfilter_unique {_PART}",
            "part2object",
            "unique",
        ],
    ),
    _Form(
        _PART,
        [
            f"{_PART} that {link} the same {whole} as the {_OTHER}"
            for link in ("belongs to", "is on")
            for whole in ("object", "vehicle")
        ],
        [
            "object2part",
            f"partfilter_unique {_OTHER}",
            "part2object",
            "object2part",
            f"partfilter_unique {_PART}",
        ],
        distinct=(2, 5),
    ),
)


def templates() -> Iterator[dict[str, Any]]:
    """For each form, a question about its subject's colour, material and name."""
    for form in _FORMS:
        *adjectives, noun = form.subject.split()[-3:]
        for asked in adjectives:
            kind = _TYPES[asked[1]]
            yield _template(
                form, asked, [f"What is the {kind} of the {{}}?", f"What {kind} is the {{}}?"]
            )
        yield _template(form, noun, ["What is the name of the {}?", "What do you call the {}?"])


def _template(form: _Form, asked: str, frames: Sequence[str]) -> dict[str, Any]:
    steps = [step.split() for step in ("scene", *form.steps, f"query_{_TYPES[asked[1]]}")]
    constraints = {"NULL": [asked], "OUT_NEQ": list(form.distinct)}
    return {
        "text": [frame.format(phrase) for frame in frames for phrase in form.phrases],
        "params": [{"name": name, "type": _TYPES[name[1]]} for step in steps for name in step[1:]],
        "nodes": [
            {"type": operator, "inputs": [place - 1] if place else [], "side_inputs": names}
            for place, (operator, *names) in enumerate(steps)
        ],
        "constraints": [{"type": k, "params": v} for k, v in constraints.items() if v],
    }
