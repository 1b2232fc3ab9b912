"""`ktserve serve` and the operator's commands, as real processes."""

import json
import signal
import socket
import stat

import onnxruntime
import psutil
import pytest

from app.settings import Settings
from models.kinds import DEFAULT_MODEL
from tests.support.processes import Api, ktserve
from tests.support.requests import answer, ok, post, read, refused
from tests.support.servers import free_port


def test_a_first_start_is_closed_and_its_log_holds_no_secrets():
    with Api(KTSERVE_ADMIN_KEY="") as api:
        path = Settings().data_dir / "admin.key"
        key = path.read_text().strip()
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        sockets = psutil.Process(api.process.pid).net_connections()
        assert [s.laddr.ip for s in sockets if s.status == "LISTEN"] == ["127.0.0.1"]
        refused(api.client.get("/questions"), 401, "invalid_key", "Authorization")

        api.client.headers["Authorization"] = f"Bearer {key}"
        post(api.client, answer("ada-lovelace"))
        api.stop(signal.SIGKILL)
        api.start()
        assert read(api.client, "ada-lovelace")["interactions"] == 1
        assert "ada-lovelace" not in api.client.get("/metrics").text
        assert api.stop() == 0

        lines = [json.loads(line)["message"] for line in api.output().splitlines()]
        assert f"The admin key is in {path}" in lines
        assert key not in api.output()
        assert "ada-lovelace" not in api.output()


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
def test_a_fault_is_a_500_whose_log_holds_no_learner(database):
    check = "ALTER TABLE learners ADD CHECK (learner_id <> 'ada-lovelace')"
    database.shared.write(lambda connection: connection.exec_driver_sql(check))
    with Api() as api:
        refused(
            api.client.post("/interactions", json=answer("ada-lovelace")), 500, "internal_error"
        )
        assert "CheckViolation" in api.output()
        assert "ada-lovelace" not in api.output()


def test_operators_manage_keys_and_models_of_a_running_service(bundle_of):
    with Api() as api:
        key = ktserve("keys", "create", "--role", "read", "--name", "[red]lms").stdout.strip()
        headers = {"Authorization": f"Bearer {key}"}
        ok(api.client.get("/questions", headers=headers))
        assert "[red]lms" in ktserve("keys", "list").stdout
        ktserve("keys", "revoke", json.loads(ktserve("keys", "list", "--json").stdout)[0]["key_id"])
        assert api.client.get("/questions", headers=headers).status_code == 401

        version = ktserve("models", "add", bundle_of(DEFAULT_MODEL), "--activate").stdout.strip()
        assert read(api.client)["model_version"] == version
        assert version in ktserve("models", "list").stdout
        assert "pinned" in ktserve("models", "activate", "starter").stderr
        assert read(api.client)["model_version"] == "starter"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KTSERVE_DEVICE", "gpu"),
        ("KTSERVE_REDIS_URL", "cache"),
        ("KTSERVE_REDIS_URL", "redis://127.0.0.1:1?ssl=true"),
        ("KTSERVE_SECRETS_DIR", "/no/such/folder"),
        ("KTSERVE_BUNDLE_URL", "s3://user:password@bucket"),
    ],
)
def test_a_wrong_setting_is_named(name, value):
    assert name in ktserve("serve", "--port", free_port(), status=1, **{name: value}).stderr


def test_a_command_leaves_all_its_data_in_the_databases_file(sqlite_file):
    ktserve("courses", "create", "algebra")
    assert b"algebra" in sqlite_file.read_bytes()
    assert not sqlite_file.with_name("ktserve.db-wal").exists()


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            f"Cannot listen on 127.0.0.1:{port}"
            in ktserve("serve", "--port", port, status=1).stderr
        )


@pytest.mark.skipif(onnxruntime.get_device() == "GPU", reason="CUDA may load here")
def test_cuda_refuses_to_start_without_it():
    assert (
        "onnxruntime-gpu"
        in ktserve("serve", "--port", free_port(), status=1, KTSERVE_DEVICE="cuda").stderr
    )


def test_a_request_that_is_not_sound_http_is_refused_with_its_cause():
    heads = {
        b"GET /" + b"x" * 70_000 + b" HTTP/1.1\r\n\r\n": b"url_too_long",
        b"GET / HTTP/1.1\r\nX: ".ljust(2**20 + 1, b"x"): b"head_too_large",
        b"GET /a b HTTP/1.1\r\n\r\n": b"malformed_request",
    }
    with Api() as api:
        for head, code in heads.items():
            with socket.create_connection(("127.0.0.1", api.port)) as line:
                line.sendall(head)
                assert code in line.makefile("rb").read()
