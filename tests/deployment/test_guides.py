"""The guides for a terminal, run as they are written on simulated answers, and the docs' links."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
import polars as pl
import pytest

from tests.support.files import write_log
from tests.support.lms import school
from tests.support.processes import Process
from tests.support.requests import ok
from tests.support.servers import free_port, wait_until
from training.data.simulate import simulate_course

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("clients/*/README.md")]


@pytest.fixture
def following(tmp_path, monkeypatch):
    def run(guide, port=8000, blocks=slice(None), replacing=None):
        text = (ROOT / "docs/guides" / guide).read_text().replace("8000", str(port))
        for example, own in (replacing or {}).items():
            text = text.replace(example, own)
        commands = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)[blocks])
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return Process(f"{commands}wait", launcher=["bash", "-ec"], PATH=path)

    monkeypatch.chdir(tmp_path)
    return run


def test_an_export_becomes_the_page_of_a_teachers_own_class(following):
    marks = ",".join(f"Q. {n} /1.00" for n in range(1, 5))
    results = {"ada": 1, "ben": 0, "cy": 1}
    rows = [f"{n}@school.example,1 March 2021  3:35 PM" + f",{r}" * 4 for n, r in results.items()]
    Path("grades.csv").write_text("\n".join([f"Email address,Completed,{marks}", *rows]))
    with following("class-page.md", free_port()) as run:

        def link():
            assert run.process.poll() is None, run.output()
            return re.search(r"(http://\S+)/#key=(\S+)\n", run.output())

        url, key = wait_until(link, "the teacher's link", seconds=200).groups()
        reply = httpx2.get(f"{url}/reports/class", headers={"Authorization": f"Bearer {key}"})
    report = ok(reply)
    assert {column["name"] for column in report["columns"]} == {"Fractions", "Decimals"}
    needs_help = {row["learner_id"]: row["needs_help"] for row in report["rows"]}
    assert needs_help == {"ada@school.example": False, "ben@school.example": True}


def test_a_teacher_opens_their_class_from_an_lms_and_sees_an_exports_answers(following):
    marks = "Email address,Completed,Q. 1 /1.00\nada@school.example,1 March 2021  3:35 PM,1.00"
    Path("grades.csv").write_text(marks)
    port = free_port()
    browser = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)

    def step(number):
        own = {
            "https://moodle.school.example": lms.url,
            "ktserve learners": "yes | ktserve learners",
        }
        return following("lms.md", port, slice(number, number + 1), own)

    def is_ready():
        assert service.process.poll() is None, service.output()
        with suppress(httpx2.TransportError):
            return browser.get("/readyz").is_success

    def answers_on_the_class_page():
        ticket = lms.launch(browser, "7a", "2").headers["location"].partition("#ticket=")[2]
        token = ok(browser.post("/session", headers={"Authorization": f"Bearer {ticket}"}))["token"]
        report = ok(browser.get("/reports/class", headers={"Authorization": f"Bearer {token}"}))
        return {row["name"]: row["interactions"] for row in report["rows"]}

    with school() as lms, browser, step(0) as service:
        lms.client_id, lms.deployment_id = "Xb3kT9qL", "4"
        lms.add_tool(browser)
        wait_until(is_ready, "the service", seconds=200)
        with step(1) as registering:
            assert registering.process.wait(200) == 0, registering.output()
        # A launch waits only a few seconds for the roster.
        first = wait_until(answers_on_the_class_page, "the roster")
        assert first == {"Ada Byron": 0, "İpek Kaya": 0, "José Núñez": 0}
        with step(2) as importing:
            assert importing.process.wait(200) == 0, importing.output()
        assert answers_on_the_class_page() == {"Ada Byron": 1, "İpek Kaya": 0, "José Núñez": 0}


def test_models_are_compared_on_a_log_whose_rows_the_predictions_join(following):
    log = simulate_course(learners=100, questions=12, skills=2, answers=12, seed=0)
    write_log(log, Path("log.csv"))
    with following("compare-models.md") as run:
        assert run.process.wait(600) == 0, run.output()
    assert len(pl.read_csv("questions.csv")) == 12
    assert "Learning curves" in Path("results/log/report.html").read_text()
    assert "elo" in Path("results/log-backtest.html").read_text()
    given = log.answers.with_columns(pl.col("skills").list.join("|"))
    keys = ["learner_id", "question_id", "skills", "timestamp"]
    live = pl.read_csv("live.csv", schema_overrides={name: given.schema[name] for name in keys})
    assert live.select(keys).sort(keys).equals(given.select(keys).sort(keys))
    rounds = list(Path("results/log").glob("rounds/*/predictions.parquet"))
    assert {path.stat().st_mode & 0o777 for path in (*rounds, Path("live.csv"))} == {0o600}
    tested = pl.read_parquet(rounds[0]).select(keys)
    assert tested.sort(keys).equals(log.answers.filter(fold=1).select(keys).sort(keys))


def test_every_link_in_the_docs_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
