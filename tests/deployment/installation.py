"""MiniStack, and the two roots applied to it in the order that docs/guides/deploy.md gives."""

import contextlib
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import tarfile
import time
import urllib.error
import urllib.request
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import boto3
from botocore.config import Config

CHECKOUT = Path(__file__).resolve().parents[2]
NAME = "acme"
REGION = "us-east-1"
ACCOUNT = "000000000000"
SECRET_KEY = "test"
TOOLKIT_BUS = "sbt"
FUNCTIONS = [
    "api",
    "console",
    "router",
    "docker-infos-sync",
    "lifecycle",
    "provision",
    "git-update",
    "argocd-sync",
    "rollout",
    "sweeper",
]


def eventually(what, look, accept=bool, seconds=90):
    deadline = time.monotonic() + seconds
    while not accept(seen := look()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}; last saw {seen!r}"
        time.sleep(0.3)
    return seen


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def environment(home, endpoint):
    """Built from nothing, so that no real credential, profile or endpoint can reach a child."""
    assert urlsplit(endpoint).hostname == "127.0.0.1", f"with the endpoint {endpoint!r}, a child could call AWS itself"
    return {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "TF_CLI_CONFIG_FILE") if name in os.environ} | {
        "HOME": str(home),
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_REGION": REGION,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
        "CHECKPOINT_DISABLE": "1",
    }


def unpack_layer(folder):
    with zipfile.ZipFile(Path(os.environ["TENANTRY_DIST"]) / "renderers.zip") as archive:
        for entry in archive.infolist():
            Path(archive.extract(entry, folder)).chmod(entry.external_attr >> 16)


@contextlib.contextmanager
def ministack(folder, port, functions_endpoint):
    """Its functions inherit its AWS_ENDPOINT_URL, so that is where each of their calls goes."""

    def is_listening():
        assert process.poll() is None, (folder / "ministack.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    # It runs functions as local processes, so it cannot put their layer at /opt as Lambda does.
    settings = environment(folder, functions_endpoint) | {
        "PATH": f"{folder}/opt/bin:{os.environ['PATH']}",
        "TMPDIR": str(folder),
        "BIND_HOST": "127.0.0.1",
        "MINISTACK_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
    }
    with open(folder / "ministack.log", "w") as log:
        process = subprocess.Popen(["ministack"], env=settings, stdout=log, stderr=log, start_new_session=True)
    try:
        eventually("MiniStack to listen", is_listening)
        yield
    finally:
        # The group holds the functions' processes too.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Installation:
    def __init__(self, folder, port, proxy=None):
        self.endpoint = f"http://127.0.0.1:{port}"
        self.folder, self.proxy = folder, proxy or self.endpoint
        self.session = boto3.Session("test", "test", region_name=REGION)
        self.outputs = {}
        for part in ("infra/bootstrap", "infra/control-plane", "statemachines"):
            unwanted = shutil.ignore_patterns(".terraform*", "*.tfvars*", "*.tfstate*", "*override.tf")
            shutil.copytree(CHECKOUT / part, folder / part, ignore=unwanted)

    def aws(self, service):
        return self.session.client(service, endpoint_url=self.endpoint, config=Config(proxies={}))

    def terraform(self, root, *arguments):
        command = [os.environ.get("TERRAFORM", "tofu"), f"-chdir={self.folder}/infra/{root}", *arguments]
        settings = environment(self.folder, self.proxy) | {"TF_INPUT": "0", "TF_CLI_ARGS": "-no-color"}
        # S3 Control puts the account's id before the endpoint's host. A proxy needs no address for that name.
        settings["HTTP_PROXY"] = self.proxy
        # A call that ignores the endpoint must fail on this machine.
        settings["HTTPS_PROXY"] = "http://127.0.0.1:9"
        # By default the provider retries an emulator's fault for an hour.
        settings["AWS_MAX_ATTEMPTS"] = "3"
        done = subprocess.run(command, env=settings, capture_output=True, text=True, timeout=1800, check=False)
        assert done.returncode == 0, f"{command}\n{done.stdout[-1500:]}\n{done.stderr}"
        return done.stdout

    def apply(self, root, **variables):
        (self.folder / "infra" / root / "terraform.tfvars.json").write_text(json.dumps({"region": REGION} | variables))
        self.terraform(root, "apply", "-auto-approve", "-parallelism=30")
        return {name: it["value"] for name, it in json.loads(self.terraform(root, "output", "-json")).items()}

    def bootstrap(self):
        override = self.folder / "infra/bootstrap/local_override.tf"
        override.write_text('terraform {\n  backend "local" {}\n}\n')
        self.terraform("bootstrap", "init")
        self.state_bucket = self.apply("bootstrap")["state_bucket"]
        override.unlink()
        self.terraform("bootstrap", "init", "-migrate-state", "-force-copy", *self.backend())

    def backend(self):
        return [f"-backend-config=bucket={self.state_bucket}", f"-backend-config=region={REGION}"]

    def install(self, **variables):
        self.terraform("control-plane", "init", *self.backend(), f"-backend-config=key={NAME}/control-plane.tfstate")
        self.outputs = self.apply("control-plane", name=NAME, state_bucket=self.state_bucket, **variables)
        (api,) = self.aws("apigatewayv2").get_apis()["Items"]
        self.gateway = f"{self.endpoint}/_aws/execute-api/{api['ApiId']}/$default"
        self.match_empty_rests(api["ApiId"])

    def match_empty_rests(self, api):
        """On AWS, `/a/{proxy+}` also takes `/a/`. MiniStack needs a copy of the route, under a key that AWS refuses."""
        gateway = self.aws("apigatewayv2")
        for route in gateway.get_routes(ApiId=api)["Items"]:
            if route["RouteKey"].endswith("{proxy+}"):
                same = {name: route[name] for name in ("Target", "AuthorizationType")}
                gateway.create_route(ApiId=api, RouteKey=route["RouteKey"].removesuffix("{proxy+}"), **same)

    def cli(self, token, *arguments, aws=None):
        """Runs the packaged `tenantry`. `aws` is the endpoint for the AWS CLI that it may start."""
        program = self.folder / "tenantry"
        if not program.exists():
            (archive,) = Path(os.environ["TENANTRY_DIST"]).glob("tenantry-*.tar.gz")
            with tarfile.open(archive) as opened:
                opened.extract("tenantry", self.folder, filter="data")
        settings = environment(self.folder, aws or self.endpoint)
        settings |= {"TENANTRY_URL": self.gateway, "TENANTRY_TOKEN": token, "AWS_DEFAULT_REGION": REGION}
        return subprocess.run([program, *arguments], env=settings, capture_output=True, text=True, timeout=400)

    def fetch(self, path, headers=None):
        """Gets a path through the gateway with no token, follows no redirect, and returns status, headers and bytes."""
        url = urlsplit(self.gateway)
        with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=60)) as connection:
            connection.request("GET", url.path + path, headers=headers or {})
            reply = connection.getresponse()
            return reply.status, reply.headers, reply.read()

    def request(self, token, method, path, body=None):
        """Calls the API through the gateway, and returns the status and the JSON reply."""
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.gateway + path, data, headers, method=method)
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, json.loads(reply.read() or "null")
