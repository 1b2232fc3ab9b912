"""What the routes for the next question call: the blocking work, in batches."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

from app.inference.batcher import Batcher, by_course, in_order_of
from app.inference.lanes import Lane
from app.storage.catalogue import questions
from app.storage.connection.course import CourseRef
from app.tutoring.learner import Learner
from app.tutoring.tutor import Tutor
from models.mastery.record import RECENT
from tutoring.ranking import Rankings
from tutoring.recommendations import Asking, advise
from tutoring.turn import Advice, Turn, Wish

# A learner whose state or record is further behind than this would hold up a batch.
_LONGEST_REPLAY = 1000
# So would one who has practised more skills than this, all of which count without a goal.
_MOST_SKILLS = 1000
# And so would a walk through a prerequisite graph with more skills and links than this.
_LARGEST_GRAPH = 2000


class Advised(NamedTuple):
    learner: Learner
    advice: Advice
    texts: dict[str, str | None]  # of the recommended questions, among others


class _Request(NamedTuple):
    tutor: Tutor
    wish: Wish


class Adviser:
    """Requests share a batch if all that they need is at hand. The others each take a turn."""

    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._rankings = Rankings()
        self._batches = Batcher("advice", self._at_hand, batch_weight=128, queue_weight=5000)

    async def advise(self, tutor: Tutor, wish: Wish, sender: Hashable) -> Advised:
        if (wish.recent or 0) <= RECENT:
            # In searches, each of which scores some dozens of questions.
            searches = max(len(wish.goal), wish.limit, len(wish.candidates) // 10)
            item = tutor.database.course, _Request(tutor, wish)
            if found := await self._batches.submit(item, sender, 1 + searches // 8):
                return found
        return await self._lane.run(sender, partial(self._patiently, tutor, wish))

    async def close(self) -> None:
        await self._batches.close()

    def _at_hand(self, items: Sequence[tuple[CourseRef, _Request]]) -> list[Advised | None]:
        found = {}
        for course, requests in by_course(items).items():
            tutor, wishes = requests[0].tutor, [request.wish for request in requests]
            learners = tutor.at_hand({wish.learner_id for wish in wishes}, _LONGEST_REPLAY)
            quick = [_if_quick(learners.get(wish.learner_id), wish) for wish in wishes]
            pairs = list(filter(None, quick))
            advised = iter(self._advise(tutor, pairs, wait=False) if pairs else ())
            found[course] = [next(advised) if pair else None for pair in quick]
        return in_order_of(items, found)

    def _patiently(self, tutor: Tutor, wish: Wish) -> Advised:
        learner = tutor.learner(wish.learner_id, wish.recent or 0)
        (found,) = self._advise(tutor, [(learner, wish)], wait=True)
        assert found, "a request that waits gets every ranking"
        return found

    def _advise(
        self, tutor: Tutor, pairs: Sequence[tuple[Learner, Wish]], *, wait: bool
    ) -> list[Advised | None]:
        """The learners are of one moment, and so share a model and a catalogue."""
        model, catalogue = pairs[0][0].model, pairs[0][0].catalogue
        ranking = partial(self._rankings.get, model, catalogue, wait=wait)
        asking = []
        for learner, wish in pairs:
            present = wish._replace(now=learner.now)
            turn = Turn(
                present, catalogue, learner.record, learner.recent, ranking, learner.memories
            )
            turn.inference = learner.inference  # which the reply needs too
            asking.append(Asking(turn, learner.state))
        found = advise(model, asking, partial(tutor.look_up, model))
        names = {str(each.question.id) for own in found if own for each in own.recommendations}
        texts = tutor.database.read(questions.texts_of, names) if names else {}
        return [
            Advised(learner, advice, texts) if advice else None
            for (learner, _), advice in zip(pairs, found, strict=True)
        ]


def _if_quick(learner: Learner | None, wish: Wish) -> tuple[Learner, Wish] | None:
    if not learner or learner.catalogue.graph.size > _LARGEST_GRAPH:
        return None
    return (learner, wish) if wish.goal or len(learner.record.practised) <= _MOST_SKILLS else None
