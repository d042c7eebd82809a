"""Marks a single reply."""

from typing import Any

from jaxvqa.data.files.questions import normalise_answer
from jaxvqa.errors import InputError
from jaxvqa.replies.free_text import HEURISTIC
from jaxvqa.replies.mentions import wanted_for
from jaxvqa.replies.statements import content_words
from jaxvqa.scoring.answer_keys import AnswerVocabulary
from jaxvqa.scoring.prediction_records import PredictionRecord, read_reply
from jaxvqa.scoring.scores import judge
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.questions import Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.worlds.loading import WorldSource, load_world

_FILLER = frozenset(content_words("to be on in like looks seems appears think 's made"))


def score_reply(
    reply: Any,
    truth: Any,
    question: str = "",
    *,
    strict: bool = False,
    world: WorldSource | None = None,
    scene: Scene | None = None,
) -> float:
    """1.0 if a reply gives the true answer, as `score` reads it, and else 0.0.

    Args:
        reply: a model's text, or a list that holds its one chat message.
        truth: such as 3, "three" or "<answer> 3 </answer>".
        question: what was asked, so that its words are not mistaken for the answer.
        strict: gives nothing for an answer that only the heuristic for reasoning finds.
        world: whose words are the possible answers; by default the scene's, or CLEVR's.
        scene: on which a reply that is a program is run. Without one, a program gets 0.
    """
    world = load_world(world) if world else scene.world if scene else CLEVR
    if (answer := normalise_answer(truth, question, world)) is None:
        raise InputError(f"the truth is {truth!r}, which is no answer")
    asked, text = Question(question, 0, answer=answer), read_reply(reply, "the reply")
    vocabulary = AnswerVocabulary([asked], world)
    verdict = judge(asked, PredictionRecord(None, text), vocabulary, strict, lambda _: scene)
    if verdict.rule == HEURISTIC and not wanted_for(answer, world):
        # No rival of this truth is known, so a reply that lists many words would always hold it.
        allowed = _FILLER.union(content_words(f"{question} {answer}".lower()))
        if not allowed.issuperset(content_words(str(text).lower())):
            return 0.0
    return float(verdict.status == "correct")
