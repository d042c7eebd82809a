"""Reads templates, fits them to a world, and checks them."""

import dataclasses
import functools
import re
import warnings
from pathlib import Path
from typing import Any

from data_pipelines.questions.constraints import CONSTRAINTS, Constraint
from data_pipelines.questions.templates import (
    CHOSEN,
    NUMBER,
    PARAMETER,
    RELATION,
    Template,
    choices,
    program_of,
)
from jaxvqa.errors import InputError, check_choice, did_you_mean, first_few, located
from jaxvqa.storage.files import PathLike, read_json, read_text
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import snake_case
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Node
from jaxvqa.symbolic.world import World


class _NotOfThisWorld(InputError):
    """A template is about an attribute or a relation of CLEVR's that the world lacks."""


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


def read_templates(path: PathLike, world: World = CLEVR) -> list[Template]:
    """The templates of a file, or of every file below a folder, with its `synonyms.json`."""
    files, synonyms = template_files(path), dict[str, tuple[str, ...]]()
    for file in files:
        if file.name == "synonyms.json":
            synonyms |= _read_synonyms(file)
    templates, left_out = [], {}
    for file in files:
        if file.name == "synonyms.json":
            continue
        records = read_json(file)
        for index, record in enumerate(records if isinstance(records, list) else [records]):
            name = f"{file.name}, template {index}"
            with located(f"{file}: template {index}"):
                try:
                    template = template_from_json(record, name, world)
                except _NotOfThisWorld as cause:
                    left_out[f"({name})"] = cause
                else:
                    templates.append(dataclasses.replace(template, synonyms=synonyms))
    if not templates:
        raise InputError(f"{path}: {next(iter(left_out.values()), 'no templates found')}")
    if left_out:
        names = first_few(list(left_out), 20)
        warnings.warn(f"left out what the world {world.name} cannot say: {names}", stacklevel=1)
    return templates


@functools.lru_cache(maxsize=32)
def own_templates(world: World) -> tuple[Template, ...]:
    """Those that the world itself declares."""
    templates = []
    for index, record in enumerate(world.templates):
        with located(name := f"{world.name}, template {index}"):
            templates.append(template_from_json(record, name, world))
    return tuple(templates)


def template_from_json(record: Any, name: str, world: World = CLEVR) -> Template:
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
            parameters={p["name"]: _type(p["type"], world) for p in record.get("params", ())},
            constraints=tuple(
                Constraint(c["type"].upper(), tuple(c["params"]))
                for c in record.get("constraints", ())
            ),
            world=world,
        )
    except KeyError as error:
        raise InputError(f"the field {error} is missing") from None
    except (AttributeError, TypeError, ValueError):
        raise InputError("expected lists for 'text', 'nodes', 'params' and 'constraints'") from None
    template = _fitted(template)
    _check(template)
    return template


def _type(declared: str, world: World) -> str:
    if (name := snake_case(declared)) in world.attributes:
        return name
    if name == CLEVR.noun:
        return world.noun
    return {"relation": RELATION, "number": NUMBER}.get(name, declared.lower())


def _fitted(template: Template) -> Template:
    """With overloaded operators resolved, and without CLEVR's attributes that the world lacks."""
    world, table = template.world, operators_of(template.world)
    lacking = CLEVR.attributes.keys() - world.attributes.keys()
    dropped = {name for name, kind in template.parameters.items() if kind in lacking}
    nodes, types = [], dict[int, str]()
    for index, node in enumerate(template.nodes):
        inputs = tuple(types.get(source, "") for source in node.inputs)
        name = programs.overloaded(node.operator, inputs, world)
        values = tuple(value for value in node.values if value not in dropped)
        if expansion := template.expansions.get(name):
            last = expansion.last or [*expansion.filters.values()][-1]
        else:
            last, values = name, node.values
        if name not in table and name in operators_of(CLEVR) and not expansion:
            raise _NotOfThisWorld(f"the world {world.name} has no operator {name}")
        if "relate" not in table and expansion and RELATION in expansion.filters:
            raise _NotOfThisWorld(f"the world {world.name} has no relations")
        types[index] = table[last].output if last in table else ""
        nodes.append(Node(name, node.inputs, values))
    dropped -= {value for node in nodes for value in node.values}
    texts = (PARAMETER.sub(lambda m: "" if m[0] in dropped else m[0], t) for t in template.texts)
    kept = {name: kind for name, kind in template.parameters.items() if name not in dropped}
    return dataclasses.replace(template, texts=tuple(texts), nodes=tuple(nodes), parameters=kept)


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
        if not choices(template, name) and kind != RELATION:
            hint = did_you_mean(kind, [*template.world.attributes, "relation", "number"])
            raise InputError(f"{name} has unknown type {kind!r}{hint}")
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
    world = template.world
    bindings = {name: [*choices(template, name), ""][0] for name in template.parameters}
    for index, node in enumerate(template.nodes):
        if not all(0 <= source < index for source in node.inputs):
            raise InputError(f"node {index} takes an input that does not come before it")
        if expansion := template.expansions.get(node.operator):
            kinds = [template.parameters.get(value) for value in node.values]
            relates = RELATION in expansion.filters
            if len(set(kinds)) < len(kinds) or set(kinds) - {RELATION, *expansion.filters}:
                raise InputError(f"node {index} takes at most one parameter for each attribute")
            if relates != (RELATION in kinds):
                raise InputError(f"node {index} takes {'one' if relates else 'no'} relation")
    nodes = program_of(template, bindings | {CHOSEN: "1"})
    programs.check(nodes, world)
    if any(operators_of(world)[node.operator].repaints for node in nodes):
        raise InputError(
            "a template cannot paint: its descriptions are drawn from the scene as it is"
        )
