"""docs/guides/adaptive-practice.md, run as it is written."""

import os
import re
import socket
import sys
from pathlib import Path

from tests.support.processes import Process
from tests.support.servers import free_port, wait_until

GUIDE = Path(__file__).parents[2] / "docs/guides/adaptive-practice.md"


def test_the_guide_leads_a_learner_through_the_prerequisite_to_the_goal(
    tmp_path, monkeypatch, capsys
):
    port = free_port()
    text = GUIDE.read_text().replace("8000", str(port))
    shell, python = (
        "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S))
        for language in ("sh", "python")
    )
    asked = []

    def answer(prompt):
        first, sign, second, _ = prompt.split()
        asked.append(sign)
        assert len(asked) < 50
        return str(int(first) + int(second) if sign == "+" else int(first) * int(second))

    monkeypatch.setattr("builtins.input", answer)
    monkeypatch.chdir(tmp_path)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with Process(f'{shell}echo "KEY=$KEY"; wait $!', launcher=["bash", "-ec"], PATH=path) as run:

        def key_once_serving():
            assert run.process.poll() is None, run.output()
            with socket.socket() as probe:
                listening = probe.connect_ex(("127.0.0.1", port)) == 0
            return listening and re.search(r"^KEY=(\S+)", run.output(), re.M)

        monkeypatch.setenv("KEY", wait_until(key_once_serving, "the service", seconds=200)[1])
        exec(python, program := {})
        program["client"].close()
    assert re.fullmatch(r"\++\*+", "".join(asked))
    ending = r"goal mastered\nAdding: mastered.*\nMultiplying: mastered"
    assert re.search(ending, capsys.readouterr().out)
