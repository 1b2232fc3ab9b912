"""Holding the background thread that steps states and learns."""

from threading import Event

from app.learning import live


def stall_learning(monkeypatch):
    """Gives an event that is set once a round of learning stalls, and one that lets it go on."""
    busy, go_on, observe = Event(), Event(), live.observe_walks

    def slowly(*arguments):
        busy.set()
        go_on.wait(60)
        return observe(*arguments)

    monkeypatch.setattr(live, "observe_walks", slowly)
    return busy, go_on
