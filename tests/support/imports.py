"""`ktserve import` and `export`, inside the test's process."""

import json
from datetime import UTC, datetime

from typer.testing import CliRunner

from app.cli.main import cli
from app.transfer.importing.file import store
from app.transfer.importing.options import ImportOptions
from ingest.files import read_file


def store_file(database, path, progress=lambda *_: None, **options):
    """An import without the command around it, and without learning."""
    options = ImportOptions(**options)
    return store(
        database, read_file(path, datetime.now(UTC), options), path.name, options, progress
    )


def run(*arguments):
    done = CliRunner().invoke(cli, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def load(folder, rows, *options):
    """Import rows, and give the numbers imported and found to be duplicates."""
    path = folder / "rows.csv"
    path.write_text("\n".join(["learner_id,question_id,correct,timestamp,event_id", *rows]))
    summary = run("import", path, *options)
    return summary["imported"], summary["duplicates"]
