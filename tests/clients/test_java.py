"""Java's HttpClient, which Spring uses too, offers `Upgrade: h2c` on plain HTTP."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.processes import ADMIN_KEY, Api
from tests.support.requests import answer


@pytest.mark.skipif(not shutil.which("javac") and not os.getenv("CI"), reason="needs a JDK")
def test_java_records_answers_with_its_default_client():
    program = Path(__file__).with_name("Record.java")
    with Api("--no-train") as api:
        command = ["java", program, f"{api.url}/interactions", ADMIN_KEY, json.dumps(answer())]
        replies = subprocess.check_output(command, text=True).splitlines()
    assert [json.loads(reply).get("interactions") for reply in replies] == [1, 2, 3]
