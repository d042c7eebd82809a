"""Evens out each template's answers, by turning down those that it has given most."""

from collections import Counter, defaultdict

from jaxvqa.symbolic.questions import Answer

# An answer that a template comes up with less often than this is taken when it comes, but not
# waited for: few scenes have eight small cubes.
_RARE = 0.04


class Balance:
    def __init__(self) -> None:
        self._offered: dict[str, Counter[Answer]] = defaultdict(Counter)
        self._given: dict[str, Counter[Answer]] = defaultdict(Counter)
        self._by_operator: dict[str, Counter[Answer]] = defaultdict(Counter)

    def has_enough(self, template: str, operator: str, answer: Answer) -> bool:
        """Whether a "yes" or "no" is not due. A template's two never differ by more than one.

        Ties are broken over all the templates that end in its `operator`, so that a small split
        is even too.
        """
        if answer not in ("yes", "no"):
            return False
        given, overall = self._given[template], self._by_operator[operator]
        other = "no" if answer == "yes" else "yes"
        return (given[answer], overall[answer]) > (given[other], overall[other])

    def takes(self, template: str, operator: str, answer: Answer) -> bool:
        """Whether this answer is due, in which case it counts as given."""
        offered, given = self._offered[template], self._given[template]
        offered[answer] += 1
        if answer in ("yes", "no"):
            due = not self.has_enough(template, operator, answer)
        else:
            least = _RARE * offered.total()
            usual = (given[each] for each, count in offered.items() if count >= least)
            due = given[answer] <= min(usual, default=given[answer])
        given[answer] += due
        self._by_operator[operator][answer] += due
        return due
