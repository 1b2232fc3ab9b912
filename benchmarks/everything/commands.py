"""Every command, in a new process each time, so that its start-up counts."""

import json
from contextlib import contextmanager
from functools import partial

from typer.main import get_command

from app.cli.main import cli
from benchmarks.everything.course import COURSE
from tests.support.processes import Api, ktserve

_OURS = ("--course", COURSE)


class Commands:
    def __init__(self, watch, size, folder):
        self.watch, self.folder = watch, folder
        self.log, self.bank = (
            size.write_log(folder / "log.csv"),
            size.write_bank(folder / "bank.csv"),
        )

    def untimed(self):
        return self.watch.missing(_names(get_command(cli), "ktserve"))

    def run(self, row, command, *arguments, status=0):
        with self.watch.time(row, f"ktserve {command}"):
            return ktserve(*command.split(), *arguments, status=status).stdout

    @contextmanager
    def started(self, command, *arguments, **environment):
        api = Api(*arguments, command=command, **environment)
        with self.watch.time(f"`{command}`, until it is ready", f"ktserve {command}"):
            api.start()
        try:
            yield api
        finally:
            api.__exit__()

    def fill(self):
        self.run("making and deleting the course", "courses create", COURSE)
        self.run("import and export", "import", self.log, *_OURS)
        self.run("import and export", "import", self.bank, *_OURS)
        self.run("import and export", "export", self.folder / "export.csv", *_OURS)

    def deploy(self, model):
        """Trains for one epoch, and gives the version that is then active."""
        bundle, options = self.folder / model, ("--set", "epochs=1", "--test-fold", 1)
        self.run(
            "one epoch of training", f"train --model {model}", self.log, "--out", bundle, *options
        )
        return self.run("adding a model", "models add", bundle, "--activate", *_OURS).strip()

    def evaluate(self, model):
        self.run("evaluation", "evaluate", self.folder / model, self.log, "--fold", 1)

    def once(self, version):
        """Those that do not read the course, and the studies, which take minutes on a large one."""
        self.run("help", "--help")
        run = partial(self.run, "administration")
        run("migrate")
        run("models activate", version, *_OURS)
        run("models prune", "--keep", 1, *_OURS)
        run("platforms add", "https://two.example", *_OURS)
        run("platforms merge", "https://lms.example", "https://two.example", *_OURS)
        for command in ("models list", "models unpin", "platforms list", "audit"):
            run(command, *_OURS)
        run("keys revoke", run("keys create", "--role", "read", *_OURS).strip())
        run("keys list")
        urls = (f"--{n}=http://127.0.0.1" for n in ("issuer", "login-url", "keys-url", "token-url"))
        added = run("lti add", *urls, "--client-id=1", "--deployment-id=1", "--json", *_OURS)
        for command in ("lti list", "learners pairs"):
            run(command, *_OURS)
        run("lti remove", json.loads(added)["registration_id"], *_OURS)
        run("courses list")
        run("worker --check", status=1)
        self.run("studies", "benchmark --model logistic --fold 1", self.log, "--out", self.folder)
        self.run("studies", "backtest --model starter", self.log, "--out", self.folder / "b.html")
        self.run("studies", "questions", *_OURS)
        with self.started("demo"):
            pass

    def corrections(self):
        """The last of them takes the answers away."""

        def run(command, *arguments):
            return self.run("corrections", command, *arguments, *_OURS)

        run("question answers", "q1")
        run("question regrade", "q1", "--to", "inverted")
        run("question void", "q1")
        run("question restore", "q1")
        (spare := self.folder / "spare.csv").write_text("question_id,skills\nspare,s1\n")
        ktserve("import", spare, *_OURS)
        run("question delete", "spare")
        run("skills rename", "s1", "renamed")
        run("learners merge", "l1", "l2")
        (aliases := self.folder / "aliases.json").write_text(run("learners aliases", "--json"))
        run("learners unmerge", "l1")
        run("learners merge-file", aliases)
        run("imports undo", json.loads(run("imports list", "--json"))[-1]["import_id"])

    def empty(self):
        self.run("making and deleting the course", "courses delete", COURSE, "--confirm", COURSE)


def _names(command, name):
    if not hasattr(command, "commands"):
        return [name]
    return [each for own, sub in command.commands.items() for each in _names(sub, f"{name} {own}")]
