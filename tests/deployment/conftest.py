import base64
import json
import os
import platform
from pathlib import Path

import pytest
from installation import CHECKOUT, TOOLKIT_BUS, Installation, free_port, ministack, unpack_layer
from loopback import GitHost, Issuer, Recorder, RefusingCluster

pytest_plugins = ["steps", "checkups", "partners"]

GIT_TOKEN = "only-in-the-secret"


@pytest.fixture(scope="session")
def issuer():
    with Issuer() as issuer:
        yield issuer


@pytest.fixture(scope="session")
def git_host(tmp_path_factory):
    authorization = "Basic " + base64.b64encode(f"x-access-token:{GIT_TOKEN}".encode()).decode()
    with GitHost(tmp_path_factory.mktemp("git"), authorization) as host:
        host.template_url = host.create("template", CHECKOUT / "examples/template")
        host.tenants_url = host.create("tenants", CHECKOUT / "examples/tenants")
        yield host


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with RefusingCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def recorder():
    with Recorder(free_port()) as recorder:
        yield recorder


@pytest.fixture(scope="session")
def installation(tmp_path_factory, issuer, git_host, recorder):
    folder = tmp_path_factory.mktemp("installation")
    architecture = "x86_64" if platform.machine() == "x86_64" else "arm64"
    unpack_layer(folder / "opt")
    with ministack(folder, recorder.emulator_port, recorder.url), Recorder(recorder.emulator_port) as proxy:
        installation = Installation(folder, recorder.emulator_port, proxy.url)
        installation.bootstrap()
        installation.aws("events").create_event_bus(Name=TOOLKIT_BUS)
        installation.install(
            saas_builder_toolkit={"event_bus": TOOLKIT_BUS, "app_plane": "live-plane"},
            package={"directory": str(Path(os.environ["TENANTRY_DIST"]).resolve()), "architecture": architecture},
            oidc={"issuer": issuer.url, "client_id": issuer.CLIENT_ID, "groups_claim": "groups"},
            # MiniStack does not deliver a Pipe to a function.
            stream_delivery="mapping",
        )
        credentials = {git_host.url.removeprefix("http://"): {"type": "token", "token": GIT_TOKEN}}
        installation.aws("secretsmanager").put_secret_value(
            SecretId=installation.outputs["git_credentials_secret"], SecretString=json.dumps(credentials)
        )
        yield installation
