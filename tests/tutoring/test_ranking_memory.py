"""A ranking holds its questions' ids, so it must not outlive its catalogue."""

import weakref

from models.live.model import Live
from models.starter import Starter
from tutoring.catalogue import Catalogue
from tutoring.entries import StoredQuestion
from tutoring.ranking import Rankings


def test_a_ranking_lasts_through_changes_and_leaves_with_the_last_catalogue():
    rankings, model = Rankings(), Live(Starter(), None)
    first = Catalogue(StoredQuestion(n, f"q{n}", ("s",), None, False) for n in range(100))
    order = weakref.ref(rankings.get(model, first, "s", wait=True).order)
    second = first.changed([100], [StoredQuestion(100, "new", ("other",), None, False)])
    del first
    assert rankings.get(model, second, "s", wait=True).order is order()
    del second
    assert order() is None
