"""GQA (Hudson and Manning, 2019): photographs, with an open vocabulary."""

from jaxvqa.symbolic.world import World
from jaxvqa.worlds.gqa import graphs, operators, vocabulary

WORLD = World(
    name="gqa",
    attributes={**vocabulary.attributes(), "name": vocabulary.names()},
    operators=operators.OPERATORS,
    shared_operators=operators.SHARED,
    check_fields=graphs.check_fields,
)
