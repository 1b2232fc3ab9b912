"""The manifests, without a cluster."""

from pathlib import Path

import httpx2
import kubernetes_validate
import pytest
import yaml

from app.settings import Settings
from tests.support.processes import Api

MANIFESTS = list(
    yaml.safe_load_all((Path(__file__).parents[2] / "docker/kubernetes.yml").read_text())
)


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda manifest: manifest["kind"])
def test_a_manifest_follows_the_kubernetes_schema(manifest):
    assert kubernetes_validate.validate(manifest, "1.31", strict=True)


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
def test_a_replica_answers_its_probes_and_writes_nothing_to_its_disk(sql_backend, model):
    (container,) = MANIFESTS[0]["spec"]["template"]["spec"]["containers"]
    with Api() as api:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert httpx2.get(api.url + container[probe]["httpGet"]["path"]).is_success
    assert not Settings().data_dir.exists()
