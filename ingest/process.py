"""The process that reads one file; see `ingest.isolation`."""

import os
import signal
import sys
from pathlib import Path

from ingest.formats.detection import parse_file
from ingest.isolation import Message, Request
from ingest.problems import FileError


def _send(message: Message) -> None:
    sys.stdout.buffer.write(message.model_dump_json().encode() + b"\n")
    sys.stdout.buffer.flush()


def _main() -> None:
    # Ctrl-C reaches the parent too, which ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    request = Request.model_validate_json(sys.stdin.buffer.read())
    try:
        reading = parse_file(
            Path(sys.argv[1]),
            request.now,
            request.options,
            lambda rows: _send(Message(rows=rows)),
            as_bank=request.as_bank,
            platforms=request.platforms,
        )
    except FileError as error:
        _send(Message(refusal=str(error)))
        return
    questions = reading.questions.write_ipc(None, compression="zstd").getvalue()
    _send(Message(report=reading.report, questions_bytes=len(questions)))
    sys.stdout.buffer.write(questions)
    sys.stdout.buffer.flush()
    empty = (column.name for column in reading.rows.drop("line") if not column.count())
    reading.rows.drop(empty).write_ipc(sys.stdout.buffer)
    sys.stdout.buffer.flush()
    os._exit(0)  # The parent is waiting, and an orderly exit is slow.


if __name__ == "__main__":
    _main()
