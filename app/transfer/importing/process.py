"""The process that imports an uploaded file; see `app.transfer.importing.uploads`."""

import gc
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager

from app.errors import UnavailableError, unknown_course
from app.settings import Settings
from app.storage.connection.database import Database, database_url
from app.storage.control.courses import open_course
from app.transfer.importing.file import import_file
from app.transfer.importing.uploads import ImportOutcome, ImportRequest
from models.errors import UserError


@contextmanager
def _limited(memory: int) -> Iterator[None]:
    """The parent takes this process's end under a limit for a failure of the reader."""
    print(memory, flush=True)
    try:
        yield
    except UserError:
        raise
    except Exception:
        traceback.print_exc()
        os._exit(1)
    print(0, flush=True)


def _outcome(request: ImportRequest) -> ImportOutcome:
    try:
        settings = Settings(**request.settings)
        with closing(Database(database_url(settings))) as database:
            course_id, number = request.course
            own = open_course(database, course_id)
            if own.course.number != number:  # It was deleted, and another has its id.
                raise unknown_course()
            report = import_file(
                own, settings, request.file, request.options, by=request.actor, limiter=_limited
            )
            return ImportOutcome(report=report)
    except UnavailableError as error:
        return ImportOutcome(unavailable=(error.code, str(error)))
    except UserError as error:
        # The client knows the file by its name alone.
        return ImportOutcome(refusal=str(error).replace(f"{request.file.parent}{os.sep}", ""))
    except Exception as error:
        frames = "".join(traceback.format_tb(error.__traceback__))
        return ImportOutcome(crash=f"{type(error).__name__}:\n{frames}")


if __name__ == "__main__":
    print(_outcome(ImportRequest.model_validate_json(sys.stdin.read())).model_dump_json())
    gc.freeze()  # The client is waiting, and taking every module apart is slow.
