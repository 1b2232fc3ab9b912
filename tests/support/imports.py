"""`ktserve import` and `export`, inside the test's process."""

import json

from typer.testing import CliRunner

from app.cli.main import cli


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
