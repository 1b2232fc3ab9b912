"""New questions get their share of turns, without which their difficulty would stay unknown."""

from random import Random

import numpy as np

from models.interface import Question
from models.live.keys import question_key
from models.live.model import Live
from tutoring.reasons import Reason
from tutoring.search import Scored, Search
from tutoring.turn import Advice, Turn

# What about 20 first attempts give. The difficulty is then known to within half a logit.
_KNOWN_PRECISION = 4.0
_TRIAL = Reason("new_question", "A new question, whose difficulty is not known yet.", {})


def with_trials(model: Live, turn: Turn, advice: Advice) -> Search[Advice]:
    """For each choice, one is drawn from the same pool. If it is new, it is asked instead."""
    chosen, dice = list(advice.recommendations), Random(turn.seed)
    taken, rivals = {each.question.id for each in chosen}, dict[int, Question]()
    for place, (question, _, skill, _) in enumerate(chosen):
        if skill is None and turn.goal:
            names = list(turn.skills())
            skill = dice.choices(names, list(map(turn.size_of, names)))[0]
        rival = turn.drawn(skill, dice)
        if (
            _is_new(model, rival)
            and rival.id not in taken
            and not _is_new(model, question)
            and not any(name in advice.avoid for name in rival.skills)
            and not turn.record.answered([str(rival.id)])[0]
            and turn.may_ask(str(rival.id))
        ):
            rivals[place] = rival
            taken.add(rival.id)
    if rivals:
        chances = yield list(rivals.values())
        for (place, rival), chance in zip(rivals.items(), chances, strict=True):
            if turn.is_within_reach(Scored(rival, chance)):
                trial = chosen[place]._replace(question=rival, probability=chance, reason=_TRIAL)
                chosen[place] = trial
    return advice._replace(recommendations=chosen)


def _is_new(model: Live, question: Question) -> bool:
    if model.knows(name := str(question.id)):
        return False
    if model.estimates is None:
        return True
    row = model.estimates.questions.get(np.array([question_key(name)], np.uint64))
    return bool(row["precision"][0] < _KNOWN_PRECISION)
