"""Abbreviations of time zones, as Google Forms writes them in its users' languages."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

# By hours from UTC. Of an abbreviation's several meanings, the first is the usual one.
_HOURS = (
    (-8, "pst akdt"), (-7, "pdt mst"), (-6, "mdt cst"), (-5, "cdt est cot pet"),
    (-4, "edt ast clt vet"), (-3, "adt art brt clst uyt"), (-10, "hst"), (-9, "akst"),
    (-3.5, "nst"), (-2.5, "ndt"), (0, "wet wez"), (1, "cet mez west wesz bst wat ist"),
    (2, "cest mesz eet oez sast cat ist"), (3, "eest oesz msk eat trt idt ast"), (4, "gst"),
    (5, "pkt"), (5.5, "ist"), (5.75, "npt"), (6, "bst"), (7, "ict wib"),
    (8, "sgt hkt myt pht awst wita cst pst"), (9, "jst kst wit"), (9.5, "acst"), (10, "aest"),
    (10.5, "acdt"), (11, "aedt"), (12, "nzst"), (13, "nzdt"), (-5, "cst"), (-4, "cdt"),
)  # fmt: skip
AMBIGUOUS = ("ast", "cst", "ist")


def minutes_from_utc(zone: str | None) -> dict[str, int]:
    """Each abbreviation's meaning: the one nearest to the zone's winter time, if one is given."""
    meanings: dict[str, list[int]] = {}
    for hours, names in _HOURS:
        for name in names.split():
            meanings.setdefault(name, []).append(round(hours * 60))
    if zone is None:
        return {name: own[0] for name, own in meanings.items()}
    seasons = (datetime(2025, month, 1, tzinfo=ZoneInfo(zone)).utcoffset() for month in (1, 7))
    winter = min(offset or timedelta() for offset in seasons) // timedelta(minutes=1)
    return {name: min(own, key=lambda n: abs(n - winter)) for name, own in meanings.items()}
