"""What ktserve needs of the system that it is installed on."""

import mimetypes
import re
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from models.errors import UserError
from training.extra import check_train_extra
from training.train import train

ROOT = Path(__file__).parents[2]


def required(python):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = map(Requirement, project["dependencies"] + project["optional-dependencies"]["train"])
    on = {"python_version": python}
    return {each.name for each in listed if not each.marker or each.marker.evaluate(on)}


def test_no_untried_release_of_uvicorn_is_allowed():
    """The HTTP protocol builds on its internals."""
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (allowed,) = (each.specifier for each in map(Requirement, listed) if each.name == "uvicorn")
    tried = Version(version("uvicorn"))
    assert tried in allowed
    assert f"{tried.major}.{tried.minor + 1}" not in allowed


def test_gensim_is_required_only_where_it_has_wheels():
    assert "gensim" in required("3.13") - required("3.14")


def test_only_fasttext_needs_gensim(course, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    for name in ("models.networks.qdkt", "models.networks.fasttext"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    check_train_extra()
    tiny = {"epochs": 1, "units": 4}
    with pytest.raises(UserError, match=r"needs gensim.*fasttext=false"):
        train(course, tmp_path / "bundle", model="qdkt", settings=tiny, device="cpu")
    tiny["fasttext"] = False
    train(course, tmp_path / "bundle", model="qdkt", settings=tiny, device="cpu")
    assert "models.networks.fasttext" not in sys.modules


def test_old_names_of_time_zones_need_no_system_package():
    assert "tzdata" in required("3.11")
    code = "import zoneinfo; zoneinfo.reset_tzpath([]); print(zoneinfo.ZoneInfo('Asia/Calcutta'))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Asia/Calcutta\n"


def test_the_dashboards_media_types_do_not_come_from_the_host(embedded, monkeypatch):
    mimetypes.guess_type("loads.the.table")
    expected = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
    expected[".svg"] = "image/svg+xml"
    for suffix in expected:
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    folder = ROOT / "app/dashboard"
    for file in folder.rglob("*.*"):
        reply = embedded.get(f"/dashboard/{file.relative_to(folder)}")
        assert reply.headers["content-type"].partition(";")[0] == expected[file.suffix]


def build_steps(target):
    """The Dockerfile's text for a target, after that of the stages that it is built on."""
    text = (ROOT / "docker/Dockerfile").read_text()
    stage = re.search(rf"^FROM (\S+) AS {re.escape(target)}\n(.*?)(?=^FROM|\Z)", text, re.M | re.S)
    return build_steps(stage[1]) + stage[2] if stage else ""


@pytest.mark.parametrize("target", ["api", "worker", "api-gpu", "worker-gpu"])
def test_an_image_installs_its_dependencies_before_it_copies_the_source(target):
    before, after = build_steps(target).split("COPY . ")
    assert re.findall(r"pip install (\S+)", after) == ["--no-deps"]
    assert ("[train]" in before) == target.startswith("worker")
    assert ("/whl/cpu torch" in before.partition("[train]")[0]) == (target == "worker")
    assert ("onnxruntime-gpu" in before) == target.endswith("gpu")
