"""The strategies on the real learners of one fold, whom the model has not seen."""

import json
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.tutoring.offline import OfflineTutor
from ingest.files import read_log
from models.interface import Interaction, Question
from models.live.model import Live
from models.live.refit import History, refit
from models.mastery.attempt import DAY
from models.runtime.bundle_model import load_model
from models.starter import Starter
from training.data.folds import only_fold, without_fold
from training.evaluation.metrics import metrics
from tutoring.search import TOLERANCE
from tutoring.turn import DEFAULT_LENGTH, Wish

_LEAST_QUESTIONS = 3 * DEFAULT_LENGTH
_DRAWS = 5


def _open(file, bundle, fold):
    """Without a bundle, the model is live estimates from the other folds."""
    log = read_log(file)
    tags = log.questions.select("question_id", "skills").iter_rows()
    if bundle:
        model = Live(load_model(bundle), None)
    else:
        model = Live(Starter(), refit(Starter(), map(History, without_fold(log, fold).histories())))
    questions = [Question(name, tuple(skills)) for name, skills in tags]
    tutor = OfflineTutor(model, questions, without_fold(log, fold).histories())
    return tutor, list(only_fold(log, fold).histories())


def placement(file: Path, bundle: Path, fold: int = 1):
    """Some first attempts of each learner are shown to the model, which predicts others.

    Those others are set aside beforehand. Scoring whatever a choice leaves would count against it:
    it leaves the questions that are least like the ones that it took.
    """
    print(json.dumps(_placement(*_open(file, bundle, fold)), indent=2))


def _placement(tutor, histories):
    dice, pools, aside = Random(0), [], []
    for history in histories:
        firsts = {a.question_id: a._replace(time=None) for a in reversed(history) if a.skills}
        if len(firsts) >= _LEAST_QUESTIONS:
            own, cut = dice.sample(list(firsts.values()), len(firsts)), len(firsts) // 3
            aside.append(own[:cut])
            pools.append({answer.question_id: answer for answer in own[cut:]})
    start = pupils = [tutor.newcomer] * len(pools)
    wishes = [
        Wish(str(n), "placement", candidates=list(own), precision=0) for n, own in enumerate(pools)
    ]
    for _ in range(DEFAULT_LENGTH):
        found = zip(pools, tutor.advise(pupils, wishes), strict=True)
        answers = [[own[each.question.id] for each in chosen] for own, chosen in found]
        pupils = tutor.after(pupils, answers)
    drawn = [
        tutor.after(start, [dice.sample(list(own.values()), DEFAULT_LENGTH) for own in pools])
        for _ in range(_DRAWS)
    ]
    asked = [[Question(a.question_id, a.skills) for a in own] for own in aside]
    correct = np.array([answer.correct for own in aside for answer in own])
    figures = {"learners": len(pools), "answers": len(correct)}
    losses = {}
    for name, classes in {"none": [start], "random": drawn, "placement": [pupils]}.items():
        states = ([pupil.state for pupil in each] for each in classes)
        chances = np.array([np.concatenate(tutor.model.predict(own, asked)) for own in states])
        losses[name] = -np.log(np.where(correct, chances, 1 - chances)).mean(axis=0)
        figures[name] = {
            "auc": float(np.mean([metrics(correct, each)["auc"] for each in chances])),
            "log_loss": float(losses[name].mean()),
        }
    ends = np.cumsum([len(own) for own in aside])[:-1]
    gains = np.array([own.sum() for own in np.split(losses["random"] - losses["placement"], ends)])
    figures["gain in log loss, and its standard error over learners"] = [
        float(gains.sum() / len(correct)),
        float(gains.std() * np.sqrt(len(gains)) / len(correct)),
    ]
    return figures


def shortlist(file: Path, bundle: Path, fold: int = 1, learners: int = 100):
    """`target` against scoring every question, and how it moves between skills."""
    tutor, histories = _open(file, bundle, fold)
    histories = Random(0).sample(histories, min(learners, len(histories)))
    pupils = tutor.after([tutor.newcomer] * len(histories), histories)
    gaps = defaultdict(list)
    for number, pupil in enumerate(pupils):
        (chances,) = tutor.model.predict([pupil.state], [tutor.questions])
        for target in (0.05, 0.3, 0.7, 0.9, 0.99):
            wish = Wish(str(number), "target", limit=5, target=target, recent=0)
            (found,) = tutor.advise([pupil], [wish])
            if any(each.reason.code == "new_question" for each in found):
                continue  # It was drawn at random, and not searched for.
            distances = np.sort([abs(each.probability - target) for each in found])
            # Any question near the target is as good as the nearest.
            near = tutor.turn(pupil, wish).near
            best = np.sort(abs(chances - target))[:5].clip(near)
            gaps[target].append((distances - best).max())
    figures = {
        f"target {target}": {
            "lists": len(own),
            "within the tolerance": np.mean(np.array(own) <= TOLERANCE + 1e-5),
            "largest gap": float(max(own)),
        }
        for target, own in gaps.items()
    }
    for strategy in ("target", "learn", "weakest"):
        figures[f"{strategy}, 30 simulated answers"] = _walk(tutor, strategy)
    print(json.dumps(figures, indent=2))


def _walk(tutor, strategy, learners=20, steps=30):
    """New learners, who answer by the chances that the model gives."""
    pupils, dice, walks = [tutor.newcomer] * learners, Random(0), []
    for _ in range(steps):
        wishes = [Wish(str(n), strategy) for n in range(learners)]
        walks.append([found[0] for found in tutor.advise(pupils, wishes)])
        answers = [[Interaction(*q, dice.random() < chance)] for q, chance, _, _ in walks[-1]]
        pupils = tutor.after(pupils, answers)
    changes = sum(
        set(old.question.skills).isdisjoint(new.question.skills)
        for before, after in pairwise(walks)
        for old, new in zip(before, after, strict=True)
    )
    return {
        "changes of skill": changes / learners,
        "least first chance": min(each.probability for each in walks[0]),
    }


def review(file: Path, fold: int = 1):
    """At each return to a skill after a day or more, with a new question: was it to be reviewed?"""
    tutor, histories = _open(file, None, fold)
    results = defaultdict(list)
    for history in histories:
        pupil, done, last, seen = tutor.newcomer, 0, {}, set()
        for count, answer in enumerate(history):
            away = [s for s in answer.skills if answer.time - last.get(s, answer.time) >= DAY]
            if away and answer.question_id not in seen:
                (pupil,), done = tutor.after([pupil], [history[done:count]]), count
                wishes = [Wish("", "review", [skill], at=answer.time) for skill in away]
                asked = tutor.advise([pupil] * len(away), wishes)
                for left, found in zip(
                    pupil.record.skills(away, tutor.catalogue), asked, strict=True
                ):
                    kind = "mastered" if left.status == "mastered" else "never mastered"
                    results[f"{kind}, {'asked' if found else 'left alone'}"].append(answer.correct)
            last |= dict.fromkeys(answer.skills, answer.time)
            seen.add(answer.question_id)
    figures = {
        name: {"returns": len(r), "right": np.mean(r)} for name, r in sorted(results.items())
    }
    print(json.dumps(figures, indent=2))
