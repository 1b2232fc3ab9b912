"""A file of xAPI statements."""

import re
from zoneinfo import ZoneInfo

import polars as pl

from ingest import xapi
from ingest.containers.records import Record, records
from ingest.containers.source import Source
from ingest.containers.table import BATCH, Batches, frame, in_batches
from ingest.platforms import Platforms, TooManyPlatformsError
from ingest.problems import FileError
from ingest.report import ReadReport

FORMAT = "xAPI statements"
_ZONED = re.compile(r"[Tt ].*[Zz+-]")


def holds_statements(source: Source) -> bool:
    _, first = next(records(source), (0, {}))
    if "imsglobal.org/ctx/caliper" in str(first.get("dataVersion") or first.get("@context")):
        raise FileError(
            "these are Caliper events, which cannot be read. Export xAPI statements, or a table "
            "with a learner, a question and a result."
        )
    return {"actor", "verb", "object"} <= _statement(first).keys()


def read_statements(source: Source, report: ReadReport) -> Batches:
    report.format, report.may_be_empty = FORMAT, True
    # A voiding may come before or after its target, so they are gathered first.
    voided = report.voided
    addresses: dict[str, None] = {}
    for line, record in records(source):
        meaning = _convert(line, record, report)
        if isinstance(meaning, xapi.Voiding):
            voided.add(meaning.event_id)
        elif isinstance(meaning, xapi.Graded) and meaning.platform:
            addresses[meaning.platform] = None
    try:
        platforms = Platforms(report.platforms).add(addresses)
    except TooManyPlatformsError as error:
        raise FileError(str(error)) from None
    report.platforms = platforms.listed()
    for batch in in_batches(records(source), BATCH // 10):
        lines, answers = [], []
        for line, record in batch:
            meaning = _convert(line, record, report)
            if isinstance(meaning, xapi.Graded):
                lines.append(line)
                learner_id = platforms.learner_id(meaning.platform, meaning.learner_id)
                answers.append(meaning._replace(learner_id=learner_id))
                report.zone_assumed |= not report.options.timezone and _lacks_a_zone(record)
            else:
                reason = meaning.reason if isinstance(meaning, xapi.Ignored) else "voidings"
                report.skipped[reason] += 1
        if answers:
            columns = zip(xapi.Graded._fields, zip(*answers, strict=True), strict=True)
            cells = frame(lines, {name: list(map(_as_text, values)) for name, values in columns})
            cells = cells.drop("platform").rename({"score": "own_score"})
            cells = cells.with_columns(own_max=pl.lit("1"))
            yield report.skip(cells, pl.col("event_id").is_in(list(voided)), "voided")


def _statement(record: Record) -> Record:
    """Some record stores export each statement inside a record of their own."""
    inner = record.get("statement")
    return inner if isinstance(inner, dict) else record


def _lacks_a_zone(record: Record) -> bool:
    time = _statement(record).get("timestamp")
    return isinstance(time, str) and not _ZONED.search(time)


def _convert(
    line: int, record: Record, report: ReadReport
) -> xapi.Graded | xapi.Voiding | xapi.Ignored:
    pass_mark, zone = report.options.pass_mark or 1.0, ZoneInfo(report.options.timezone or "UTC")
    try:
        return xapi.convert(_statement(record), pass_mark, zone)
    except xapi.StatementError as error:
        if report.options.skip_bad_rows:
            return xapi.Ignored("bad")
        raise FileError(f"statement or line {line}: {error}") from None


def _as_text(value: object) -> str | None:
    return None if value is None else str(value)
