"""How much of a test split is new to training: its sentences, programs, atoms and compounds."""

import dataclasses
from collections import Counter
from collections.abc import Hashable
from typing import Any

from jaxvqa.symbolic.analysis import compounds
from jaxvqa.symbolic.questions import Question


@dataclasses.dataclass
class Wording:
    """What a set of questions is made of. Sentences and programs are hashed, to save memory."""

    sentences: set[int] = dataclasses.field(default_factory=set)
    programs: set[int] = dataclasses.field(default_factory=set)
    atoms: Counter[Hashable] = dataclasses.field(default_factory=Counter)
    compounds: Counter[Hashable] = dataclasses.field(default_factory=Counter)

    def add(self, question: Question) -> None:
        self.sentences.add(hash(" ".join(question.text.lower().split())))
        if program := question.program:
            self.programs.add(hash(program))
            self.atoms.update(compounds.atoms(program))
            self.compounds.update(compounds.compounds(program))


def novelty(tested: Wording, training: Wording) -> dict[str, Any]:
    """None stands for a comparison that could not be made."""
    unseen = sorted(map(str, tested.atoms.keys() - training.atoms.keys()))
    return {
        **_repeats("sentences", tested.sentences, training.sentences),
        **_repeats("programs", tested.programs, training.programs),
        "unseen_atoms": unseen if tested.atoms and training.atoms else None,
        "divergence": {
            "atoms": compounds.divergence(training.atoms, tested.atoms, compounds.ATOM_ALPHA),
            "compounds": compounds.divergence(
                training.compounds, tested.compounds, compounds.COMPOUND_ALPHA
            ),
        },
    }


def _repeats(name: str, tested: set[int], training: set[int]) -> dict[str, Any]:
    seen = len(tested & training) / len(tested) if tested and training else None
    return {f"distinct_{name}": len(tested or training), f"{name}_seen_in_training": seen}
