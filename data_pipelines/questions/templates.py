"""Question templates in CLEVR's template language: reading and checking them."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxvqa.errors import InputError, check_choice, did_you_mean, located
from jaxvqa.storage.files import PathLike, read_json, read_text
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.analysis.patterns import UNKNOWN
from jaxvqa.symbolic.operators.table import OPERATORS
from jaxvqa.symbolic.programs import Node, Program
from jaxvqa.symbolic.world import ATTRIBUTES, RELATIONS, SYNONYMS

Bindings = dict[str, str]  # "<C>" -> "red", or "" if the parameter is absent
CHOSEN = "X"  # how a text refers to the number that `choose` drew
PARAMETER = re.compile(r"<\w+>")
PARAMETER_TYPES = (*ATTRIBUTES, "relation", "number")
# Nodes that expand into a filter for each attribute present, and the operator that ends them.
EXPANDING = {
    prefix + name: last
    for prefix in ("", "relate_")
    for name, last in {
        "filter": None,
        "filter_unique": "unique",
        "filter_count": "count",
        "filter_exist": "exist",
    }.items()
}
_NARROWING = {"relation": "relate", **{kind: f"filter_{kind}" for kind in ATTRIBUTES}}
# The number of arguments that each constraint takes.
CONSTRAINTS = {"NULL": 1} | dict.fromkeys(
    ("NEQ", "TYPE_NEQ", "CONST_TYPE_NEQ", "OUT_NEQ", "CONST_NEQ", "CONST_LEQ", "CONST_GT"), 2
)


@dataclasses.dataclass(frozen=True)
class Constraint:
    type: str
    arguments: tuple[Any, ...]

    def __str__(self) -> str:
        return f"the constraint {self.type}({', '.join(map(str, self.arguments))})"


@dataclasses.dataclass(frozen=True, eq=False)
class Template:
    name: str
    texts: tuple[str, ...]
    nodes: tuple[Node, ...]  # their values are names of parameters, or constants
    parameters: Mapping[str, str]  # "<C2>" -> "color"
    constraints: tuple[Constraint, ...] = ()
    synonyms: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=lambda: SYNONYMS)


def template_files(path: PathLike) -> list[Path]:
    if not Path(path).is_dir():
        return [Path(path)]
    files = [file for file in sorted(Path(path).rglob("*.json")) if not _is_expanded(file)]
    if not files:
        raise InputError(f"{path}: the folder holds no .json templates")
    return files


def _is_expanded(file: Path) -> bool:
    """Whether this is one of CLOSURE's `X_meta.json`, whose placeholders `X.json` fills in."""
    expansion = file.with_name(file.name.replace("_meta.json", ".json"))
    return expansion != file and expansion.exists() and bool(re.search(r"%\w+%", read_text(file)))


def read_templates(path: PathLike) -> list[Template]:
    """The templates of a file, or of every file below a folder, with its `synonyms.json`."""
    files = template_files(path)
    synonyms = dict(SYNONYMS)
    for file in files:
        if file.name == "synonyms.json":
            synonyms |= _read_synonyms(file)
    templates = []
    for file in files:
        if file.name == "synonyms.json":
            continue
        records = read_json(file)
        for index, record in enumerate(records if isinstance(records, list) else [records]):
            with located(f"{file}: template {index}"):
                template = template_from_json(record, f"{file.name}, template {index}")
            templates.append(dataclasses.replace(template, synonyms=synonyms))
    if not templates:
        raise InputError(f"{path}: no templates found")
    return templates


def template_from_json(record: Any, name: str) -> Template:
    try:
        texts = [record["text"]] if isinstance(record["text"], str) else record["text"]
        template = Template(
            name=name,
            texts=tuple(text.strip() for text in texts),
            nodes=tuple(
                Node(
                    (node.get("function") or node["type"]).strip(),
                    tuple(map(int, node.get("inputs", ()))),
                    tuple(map(str, node.get("side_inputs") or node.get("value_inputs") or ())),
                )
                for node in record["nodes"]
            ),
            parameters={p["name"]: p["type"].lower() for p in record.get("params", ())},
            constraints=tuple(
                Constraint(c["type"].upper(), tuple(c["params"]))
                for c in record.get("constraints", ())
            ),
        )
    except KeyError as error:
        raise InputError(f"the field {error} is missing") from None
    except (AttributeError, TypeError, ValueError):
        raise InputError("expected lists for 'text', 'nodes', 'params' and 'constraints'") from None
    _check(template)
    return template


def _read_synonyms(path: Path) -> dict[str, tuple[str, ...]]:
    table = read_json(path)
    if not isinstance(table, dict) or not all(
        isinstance(words, list) and words and all(isinstance(word, str) for word in words)
        for words in table.values()
    ):
        raise InputError(f"{path}: expected a list of words for each value")
    return {value: tuple(words) for value, words in table.items()}


def _check(template: Template) -> None:
    if not template.texts or not template.nodes:
        raise InputError("'text' and 'nodes' must not be empty")
    for name, kind in template.parameters.items():
        if kind not in PARAMETER_TYPES:
            raise InputError(
                f"{name} has unknown type {kind!r}{did_you_mean(kind, PARAMETER_TYPES)}"
            )
    used = {value for node in template.nodes for value in node.values if PARAMETER.fullmatch(value)}
    if undeclared := used - template.parameters.keys():
        raise InputError(f"{min(undeclared)} is not declared in 'params'")
    for text in template.texts:
        if unused := set(PARAMETER.findall(text)) - used:
            raise InputError(f"{min(unused)} is in the text, but no node uses it")
    for constraint in template.constraints:
        check_choice("constraint", constraint.type, CONSTRAINTS)
        if len(constraint.arguments) != CONSTRAINTS[constraint.type] or not all(
            isinstance(argument, int | str) for argument in constraint.arguments
        ):
            raise InputError(f"{constraint} takes {CONSTRAINTS[constraint.type]} names or numbers")
        if constraint.type in ("CONST_LEQ", "CONST_GT") and isinstance(
            constraint.arguments[1], str
        ):
            raise InputError(f"{constraint} must compare with a number")
    _check_types(template)


def _check_types(template: Template) -> None:
    """Checks the program that results when every parameter takes some value of its type."""
    examples = {kind: values[0] for kind, values in ATTRIBUTES.items()}
    examples |= {"relation": RELATIONS[0], "number": "1"}
    bindings = {name: examples[kind] for name, kind in template.parameters.items()}
    for index, node in enumerate(template.nodes):
        if not all(0 <= source < index for source in node.inputs):
            raise InputError(f"node {index} takes an input that does not come before it")
        if node.operator in EXPANDING:
            kinds = [template.parameters.get(value) for value in node.values]
            relates = node.operator.startswith("relate_")
            if len(set(kinds)) < len(kinds) or {None, "number"} & set(kinds):
                raise InputError(f"node {index} takes at most one parameter for each attribute")
            if relates != ("relation" in kinds):
                raise InputError(f"node {index} takes {'one' if relates else 'no'} relation")
    nodes = _program(template, bindings | {CHOSEN: "1"})
    programs.check(nodes)
    if any(OPERATORS[node.operator].repaints for node in nodes):
        raise InputError(
            "a template cannot paint: its descriptions are drawn from the scene as it is"
        )


def outline(template: Template, *, described: bool = True) -> Program:
    """The program with `UNKNOWN` for each value; unless `described`, with no optional filter."""
    absent = {c.arguments[0] for c in template.constraints if c.type == "NULL"}
    bindings = {
        name: "" if kind in ATTRIBUTES and (name in absent or not described) else UNKNOWN
        for name, kind in template.parameters.items()
    }
    return _program(template, bindings | {CHOSEN: UNKNOWN})


def _program(template: Template, bindings: Bindings) -> Program:
    nodes: list[Node] = []
    places: list[int] = []
    for node in template.nodes:
        inputs = tuple(places[source] for source in node.inputs)
        for name, values in expand(node, template, bindings):
            nodes.append(Node(name, inputs, values))
            inputs = (len(nodes) - 1,)
        places.append(inputs[0] if inputs else len(nodes) - 1)
    return tuple(nodes)


def expand(node: Node, template: Template, bindings: Bindings) -> list[tuple[str, tuple[str, ...]]]:
    """The chain of operators, with their values, that a template's node stands for."""
    value: str | None
    if node.operator not in EXPANDING:
        names = node.values or ((CHOSEN,) if node.operator == "choose" else ())
        values = tuple(value for name in names if (value := bindings.get(name, name)))
        absent = node.operator.startswith("filter_") and names and not values
        return [] if absent else [(node.operator, values)]
    bound = {template.parameters[name]: bindings[name] for name in node.values}
    chain: list[tuple[str, tuple[str, ...]]] = [
        (operator, (value,)) for kind, operator in _NARROWING.items() if (value := bound.get(kind))
    ]
    return [*chain, (last, ())] if (last := EXPANDING[node.operator]) else chain
