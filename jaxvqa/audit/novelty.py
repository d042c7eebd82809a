"""How much of a test split is new to training: its sentences, atoms and compounds."""

import dataclasses
from collections import Counter
from collections.abc import Hashable
from typing import Any

from jaxvqa.symbolic.analysis import compounds
from jaxvqa.symbolic.questions import Question


@dataclasses.dataclass
class Wording:
    """What a set of questions is made of. A sentence is kept as its hash, to save memory."""

    sentences: set[int] = dataclasses.field(default_factory=set)
    atoms: Counter[Hashable] = dataclasses.field(default_factory=Counter)
    compounds: Counter[Hashable] = dataclasses.field(default_factory=Counter)

    def add(self, question: Question) -> None:
        self.sentences.add(hash(" ".join(question.text.lower().split())))
        self.atoms.update(compounds.atoms(question.program or ()))
        self.compounds.update(compounds.compounds(question.program or ()))


def novelty(tested: Wording, training: Wording) -> dict[str, Any]:
    """None stands for a comparison that could not be made."""
    seen = len(tested.sentences & training.sentences)
    compared = tested.sentences and training.sentences
    return {
        "distinct_sentences": len(tested.sentences or training.sentences),
        "sentences_seen_in_training": seen / len(tested.sentences) if compared else None,
        "divergence": {
            "atoms": compounds.divergence(training.atoms, tested.atoms, compounds.ATOM_ALPHA),
            "compounds": compounds.divergence(
                training.compounds, tested.compounds, compounds.COMPOUND_ALPHA
            ),
        },
    }
