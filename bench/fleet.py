"""A `tenantry dev` with onboarded tenants of 15 apps, each a copy of the example's four files of one app."""

import json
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
APPS = [f"service-{number:02}" for number in range(15)]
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


def request(url: str, method: str, path: str, body: object, headers: dict[str, str]) -> Any:
    with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        reply = connection.getresponse()
        text = reply.read()
        assert reply.status < 300, f"{method} {path}: {reply.status} {text!r}"
        return json.loads(text)


class Fleet:
    def __init__(self, root: Path, host: GitHost, endpoints: dict[str, str], pid: int) -> None:
        self.root, self.host, self.endpoints, self.pid = root, host, endpoints, pid
        self.tenants: list[str] = []
        self.planes: list[str] = []
        self.tags = iter(TAGS[1:])
        self.infos: list[dict[str, object]] = [
            {"repository_name": PREFIX + app, "tag": TAGS[0], "is_use": True} for app in APPS
        ]
        self.events_file = root / "dev/events.jsonl"
        self.events_file.touch()

    def api(self, method: str, path: str, body: object = None) -> Any:
        return request(self.endpoints["api"], method, f"/v1/{path}", body, {"Content-Type": "application/json"})

    def aws(self, target: str, body: object) -> Any:
        headers = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": target}
        return request(self.endpoints["aws"], "POST", "/", body, headers)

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
        """Saves the group with its last app `off`, `on`, or its first at a new `tag`."""
        if kind == "tag":
            self.infos[0]["tag"] = next(self.tags)
        else:
            self.infos[-1]["is_use"] = kind == "on"
        self.save()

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

    def propagate(self) -> float:
        """The seconds from the call until every tenant is SUCCESS. It returns when the rollout has ended too."""
        start = time.monotonic()
        with self.finishing(len(self.tenants)):
            rollout = self.api("POST", "app-groups/g/propagate")["id"]
        seconds = time.monotonic() - start
        until(lambda: self.item(f"ROLLOUT#{rollout}", "METADATA#DEFAULT")["status"]["S"] != "RUNNING", 0.2)
        assert self.api("GET", f"rollouts/{rollout}")["counts"]["succeeded"] == len(self.tenants)
        return seconds

    def repack(self) -> None:
        for plane in self.planes:
            git(self.root / f"{plane}.git", "repack", "-adq")

    def onboard(self, planes: int, each: int) -> None:
        template, example = self.root / "template", CHECKOUT / "examples/template/tenants/default"
        shutil.copytree(example / "base", template / "tenants/default/base")
        for app in APPS:
            shutil.copytree(example / "apps/billing-back", template / "tenants/default/apps" / app)
        git(template, "init")
        git(template, "add", ".")
        git(template, "commit", "--message", "Start")
        git(template, "push", self.host.create("template.git"), "HEAD:refs/heads/main")
        (self.root / "dev/registry.json").write_text(json.dumps({PREFIX + app: TAGS for app in APPS}))
        self.save()
        for plane in (f"plane-{number}" for number in range(planes)):
            self.planes.append(plane)
            location = {"url": self.host.create(f"{plane}.git"), "branch": "main"}
            self.api("PUT", f"app-planes/{plane}", {"app_group": "g", "git": location})
            with self.finishing(each):
                for _ in range(each):
                    self.tenants.append(f"customer-{len(self.tenants):05}")
                    self.api("PUT", f"tenants/{self.tenants[-1]}", {"app_plane": plane})
        self.repack()


@contextmanager
def fleet(programs: Path, planes: int, each: int, log: str = "warn,tenantry=info") -> Iterator[Fleet]:
    with tempfile.TemporaryDirectory(prefix="tenantry-benchmark-") as folder:
        root = Path(folder)
        command = [str(programs / "tenantry"), "dev", "--json", "--empty", "--port", "0", "--dir", f"{root}/dev"]
        env = DUMMY_AWS | {"AWS_ENDPOINT_URL": "http://127.0.0.1:1", "TENANTRY_LOG": log}
        with GitHost(root) as host, subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as dev:
            try:
                assert dev.stdout
                text = b""
                while not text.endswith(b"}\n"):
                    text += dev.stdout.readline()
                    assert dev.poll() is None, "tenantry dev ended"
                made = Fleet(root, host, json.loads(text), dev.pid)
                made.onboard(planes, each)
                yield made
            finally:
                dev.kill()
                host.released.set()
                host.shutdown()
