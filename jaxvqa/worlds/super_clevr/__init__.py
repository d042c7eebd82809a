"""Super-CLEVR (Li et al., 2023): vehicles with parts. It is built on the public API alone."""

from jaxvqa import World, load_world
from jaxvqa.worlds.super_clevr import names, parts, questions

_CLEVR = load_world("clevr")
_SHAPES = _CLEVR.attributes["shape"]  # the only words of CLEVR's that it lacks

WORLD = World(
    name="super_clevr",
    attributes={
        **_CLEVR.attributes,
        "shape": [s for each in names.VEHICLES.values() for s in each],
    },
    relations=_CLEVR.relations,
    categories=names.VEHICLES,
    synonyms={key: words for key, words in _CLEVR.synonyms.items() if key not in _SHAPES},
    said_as={**_CLEVR.said_as, **names.SAID_AS},
    spellings={k: v for k, v in _CLEVR.spellings.items() if k not in _SHAPES} | names.SPELLINGS,
    operators=dict(parts.operators()),
    templates=list(questions.templates()),
    sample_fields=parts.sample_parts,
    check_fields=parts.check_parts,
)
