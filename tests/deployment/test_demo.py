import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from app.settings import Settings
from tests.fixtures.servers import go_without
from tests.support.processes import Api
from tests.support.requests import ok
from tests.support.servers import wait_until


def test_the_demos_printed_link_and_requests_work_and_it_touches_no_real_data(tmp_path):
    if not shutil.which("curl"):
        go_without("curl is not installed")
    real = tmp_path / "real.db"
    with Api(
        command="demo", KTSERVE_ADMIN_KEY="", KTSERVE_DATABASE_URL=f"sqlite:///{real}"
    ) as demo:
        printed = re.findall(r"^curl .*", demo.output().replace("\\\n", ""), flags=re.M)
        before, recorded, after, elsewhere = (
            json.loads(subprocess.check_output(command, shell=True)) for command in printed
        )
        link = wait_until(lambda: re.search(rf"{demo.url}/#key=(\S+)\n", demo.output()), "the link")
        demo.client.headers["Authorization"] = f"Bearer {link[1]}"
        classes = [group["group_id"] for group in ok(demo.client.get("/groups"))["groups"]]
        standing = ok(demo.client.get("/reports/class", params={"group": classes[0]}))
        suspects = ok(demo.client.get("/questions/analysis"))["suspect"]
        stored = ok(demo.client.get("/admin/learning"))["answers"]
        wait_until(lambda: ok(demo.client.get("/admin/learning"))["answers"] > stored, "the stream")
        wait_until(
            lambda: ok(demo.client.get("/courses/databases/admin/learning"))["answers"] > 60 * 80,
            "the second stream",
        )
        script = Path(__file__).parents[2] / "examples" / "adaptive_practice.py"
        command = [sys.executable, script, link[1], "--url", demo.url]
        example = subprocess.check_output(command, text=True)
        miskeyed = re.findall(r"(\w+) is keyed wrongly", demo.output())
        assert demo.stop(signal.SIGINT) == 0
    assert recorded["recorded"]["status"] == "recorded"
    assert recorded["recommendations"]
    assert "Adding and subtracting needs Place value." in example
    assert before["model_version"] != "starter"
    assert after["predictions"][1]["probability"] > before["predictions"][1]["probability"]
    assert (after["interactions"], elsewhere["interactions"]) == (1, 0)
    assert elsewhere["predictions"]
    assert {name.endswith("(simulated)") for name in classes} == {True}
    assert len({row["name"] for row in standing["rows"] if row["name"]}) == 20
    assert 2 <= standing["need_help"] <= 5
    assert standing["due"]["total"] > 0
    assert standing["columns"][0]["name"] == "Adding fractions"
    assert any(column["mastered"] for column in standing["columns"])
    assert [suspect["question_id"] for suspect in suspects] == miskeyed
    assert not real.exists()
    assert not Settings().data_dir.exists()
