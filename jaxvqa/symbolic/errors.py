"""The ways in which a program can fail to give an answer."""

from jaxvqa.errors import InputError


class ProgramError(InputError):
    """The program has no answer."""

    # Of the node that failed, if the program got as far as running.
    position: int | None = None
    operator: str | None = None


class MalformedProgram(ProgramError):
    """Not a program: an unknown operator, a cycle, or a wrong number of inputs."""


class IllTypedProgram(ProgramError):
    """An operator is given the wrong sort of input, such as a colour for a shape."""


class InapplicableProgram(ProgramError):
    """The program assumes something of the scene that is not so, such as a single red cube."""


class MissingFact(InapplicableProgram):
    """The scene does not record what the program needs, such as where its objects are."""


class AmbiguousProgram(ProgramError):
    """The answer depends on a fact that adding or subtracting objects left open."""
