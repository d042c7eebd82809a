"""What names generated data, in a form that a new field at its default does not change."""

import dataclasses
from typing import Any

from jaxvqa.symbolic.world import World

# The fields that are part of every released name, whatever their values. Never add to these.
_ALWAYS = {
    "Split": "size scenes rules family hops templates shots",
    "SceneSource": "sampler image_size clevr",
    "SceneSampler": "seed partition min_objects max_objects excluded required",
    "Rules": "attributes synonyms strict excluded required",
    "RenderSettings": "width height samples variation",
}


def naming_fields(record: Any) -> dict[str, Any]:
    always = _ALWAYS.get(type(record).__name__, "").split()
    return {
        field.name: value
        for field in dataclasses.fields(record)
        if (value := getattr(record, field.name)) != _default(field) or field.name in always
    }


def stable_repr(value: Any) -> str:
    if isinstance(value, World):
        return value.text
    if not dataclasses.is_dataclass(value):
        return repr(value)
    fields = (f"{name}={stable_repr(each)}" for name, each in naming_fields(value).items())
    return f"{type(value).__name__}({', '.join(fields)})"


def _default(field: dataclasses.Field) -> Any:
    return field.default_factory() if callable(field.default_factory) else field.default
