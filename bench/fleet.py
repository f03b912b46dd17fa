"""A `tenantry dev` with tenants of 15 apps, each a copy of the example's four files of one app."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from git_host import GitHost, git

CHECKOUT = Path(__file__).resolve().parent.parent
EXAMPLE = CHECKOUT / "examples/template/tenants/default"
# As long as an address in ECR, because the size of a record decides its price.
PREFIX = "000000000000.dkr.ecr.us-east-1.example.com/saas/prod/"
TAGS = [f"1.{number}.0" for number in range(20)]
DUMMY_AWS = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
PATIENCE_SECONDS = 900


def until(holds: Callable[[], object], pause: float = 0.02) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)


def cpu_seconds(pid: int) -> float:
    """With those of the children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def request(url: str, method: str, path: str, body: object, headers: dict[str, str]) -> bytes:
    with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        reply = connection.getresponse()
        text = reply.read()
        assert reply.status < 300, f"{method} {path}: {reply.status} {text!r}"
        return text


class Fleet:
    def __init__(self, root: Path, host: GitHost, endpoints: dict[str, str], pid: int, apps: int) -> None:
        self.root, self.host, self.endpoints, self.pid = root, host, endpoints, pid
        self.apps = [f"service-{number:03}" for number in range(apps)]
        self.template = root / "template"
        self.tenants: list[str] = []
        self.planes: list[str] = []
        self.tags = iter(TAGS[1:])
        self.infos: list[dict[str, object]] = [
            {"repository_name": PREFIX + app, "tag": TAGS[0], "is_use": True} for app in self.apps
        ]
        self.events_file = root / "dev/events.jsonl"
        self.events_file.touch()

    def reply(self, method: str, path: str, body: object = None) -> bytes:
        return request(self.endpoints["api"], method, f"/v1/{path}", body, {"Content-Type": "application/json"})

    def api(self, method: str, path: str, body: object = None) -> Any:
        return json.loads(self.reply(method, path, body))

    def aws(self, target: str, body: object) -> Any:
        headers = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": target}
        return json.loads(request(self.endpoints["aws"], "POST", "/", body, headers))

    def item(self, partition: str, sort: str) -> Any:
        key = {"PK": {"S": partition}, "SK": {"S": sort}}
        return self.aws("DynamoDB_20120810.GetItem", {"TableName": self.endpoints["table"], "Key": key})["Item"]

    def save(self) -> None:
        group = {
            "env": "prod",
            "vars": {"currency": "EUR", "max_replicas": 4},
            "registry": {"prefix": PREFIX},
            "template": {"url": f"{self.host.url}/template.git"},
            "docker_infos": self.infos,
        }
        self.api("PUT", "app-groups/g", group)

    def change(self, kind: str) -> None:
        """Saves the group with its last app `off` or `on`, its first at a new `tag`, or a newer template of the first
        (`upgrade`) or of every app (`upgrade all`). A `rollback` needs no save."""
        if kind == "tag":
            self.infos[0]["tag"] = next(self.tags)
        elif kind in ("off", "on"):
            self.infos[-1]["is_use"] = kind == "on"
        elif kind.startswith("upgrade"):
            for app in self.apps if kind == "upgrade all" else self.apps[:1]:
                file = self.template / "tenants/default/apps" / app / "rollout.yaml"
                file.write_text(file.read_text().replace("periodSeconds: ", "periodSeconds: 1"))
            self.push_template()
        if kind != "rollback":
            self.save()

    def start(self, kind: str) -> str:
        verb = kind.split()[0] if kind.startswith(("upgrade", "rollback")) else "propagate"
        return str(self.api("POST", f"app-groups/g/{verb}")["id"])

    @contextmanager
    def finishing(self, count: int) -> Iterator[None]:
        """Ends when `count` more tenants are SUCCESS. Their events come a little after their records say so."""
        with self.events_file.open() as events:
            events.seek(0, 2)
            yield
            text = ""

            def has_all() -> bool:
                nonlocal text
                text += events.read()
                assert '"FAILED"' not in text, text[text.index('"FAILED"') - 600 :][:1000]
                return text.count("Tenant change finished") >= count

            until(has_all)

    def roll_out(self, kind: str) -> float:
        """The seconds from the call until every tenant is SUCCESS. It returns when the rollout has ended too."""
        start = time.monotonic()
        with self.finishing(len(self.tenants)):
            rollout = self.start(kind)
        seconds = time.monotonic() - start
        self.wait_for(rollout)
        return seconds

    def wait_for(self, rollout: str) -> None:
        until(lambda: self.item(f"ROLLOUT#{rollout}", "METADATA#DEFAULT")["status"]["S"] != "RUNNING", 0.2)
        assert self.api("GET", f"rollouts/{rollout}")["counts"]["succeeded"] == len(self.tenants)

    def repack(self) -> None:
        for plane in self.planes:
            git(self.root / f"{plane}.git", "repack", "-adq")

    def push_template(self) -> None:
        git(self.template, "add", ".")
        git(self.template, "commit", "--message", "Change the template")
        git(self.template, "push", f"{self.host.url}/template.git", "HEAD:refs/heads/main")

    def create_group(self) -> None:
        shutil.copytree(EXAMPLE / "base", self.template / "tenants/default/base")
        for app in self.apps:
            shutil.copytree(EXAMPLE / "apps/billing-back", self.template / "tenants/default/apps" / app)
        git(self.template, "init")
        self.host.create("template.git")
        self.push_template()
        (self.root / "dev/registry.json").write_text(json.dumps({PREFIX + app: TAGS for app in self.apps}))
        self.save()

    def add_plane(self, cluster: object = None) -> str:
        plane = f"plane-{len(self.planes)}"
        self.planes.append(plane)
        location = {"url": self.host.create(f"{plane}.git"), "branch": "main"}
        self.api("PUT", f"app-planes/{plane}", {"app_group": "g", "git": location, "cluster": cluster})
        until(lambda: self.api("GET", f"app-planes/{plane}")["status"] == "SUCCESS")
        return plane

    def create_tenants(self, count: int) -> None:
        """On the newest plane, with one request after another."""
        for _ in range(count):
            self.tenants.append(f"customer-{len(self.tenants):05}")
            self.api("PUT", f"tenants/{self.tenants[-1]}", {"app_plane": self.planes[-1]})

    def onboard(self, count: int) -> float:
        start = time.monotonic()
        with self.finishing(count):
            self.create_tenants(count)
        return time.monotonic() - start


@contextmanager
def group(programs: Path, apps: int = 15, log: str = "warn,tenantry=info", *options: str) -> Iterator[Fleet]:
    """With no plane yet. `options` go to `tenantry dev`."""
    with tempfile.TemporaryDirectory(prefix="tenantry-benchmark-") as folder:
        root = Path(folder)
        command = [str(programs / "tenantry"), "dev", "--json", "--empty", "--port", "0", "--dir", f"{root}/dev"]
        env = DUMMY_AWS | {"AWS_ENDPOINT_URL": "http://127.0.0.1:1", "TENANTRY_LOG": log}
        with GitHost(root) as host, subprocess.Popen([*command, *options], env=env, stdout=subprocess.PIPE) as dev:
            try:
                assert dev.stdout
                text = b""
                while not text.endswith(b"}\n"):
                    text += dev.stdout.readline()
                    assert dev.poll() is None, "tenantry dev ended"
                made = Fleet(root, host, json.loads(text), dev.pid, apps)
                made.create_group()
                yield made
            finally:
                dev.kill()
                host.released.set()
                host.shutdown()


@contextmanager
def fleet(programs: Path, planes: int, each: int, apps: int = 15, log: str = "warn,tenantry=info") -> Iterator[Fleet]:
    with group(programs, apps, log) as made:
        for _ in range(planes):
            made.add_plane()
            made.onboard(each)
        made.repack()
        yield made
