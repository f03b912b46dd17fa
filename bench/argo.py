"""The Argo CD that scripts/with-cluster has started: asking it, watching it, and what it uses."""

import base64
import json
import os
import re
import ssl
import subprocess
import time
from collections.abc import Callable
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

from fleet import PATIENCE_SECONDS, cpu_seconds

OBJECTS = "/apis/argoproj.io/v1alpha1/namespaces/argocd"
KINDS_WITH_HEALTH = ["argoproj.io_Rollout", "autoscaling_HorizontalPodAutoscaler", "policy_PodDisruptionBudget"]
REFRESH = "argocd.argoproj.io/refresh"


def kubectl(*args: str, stdin: bytes = b"") -> None:
    subprocess.run(["kubectl", *args], input=stdin, stdout=subprocess.DEVNULL, check=True)


def is_ready(application: Any, revision: str | None = None) -> bool:
    status = application.get("status", {})
    sync, is_healthy = status.get("sync", {}), status.get("health", {}).get("status") == "Healthy"
    is_refreshed = REFRESH not in application["metadata"].get("annotations", {})
    return is_healthy and is_refreshed and sync.get("status") == "Synced" and revision in (None, sync.get("revision"))


class ArgoCd:
    def __init__(self) -> None:
        config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
        cluster = config["clusters"][0]["cluster"]
        self.address = cluster["server"].removeprefix("https://")
        self.tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self.headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
        # No pod ever starts here, so a workload counts as healthy once it is synced.
        rules = {f"resource.customizations.health.{it}": 'return {status = "Healthy"}' for it in KINDS_WITH_HEALTH}
        kubectl("patch", "configmap", "argocd-cm", "--namespace=argocd", "--patch", json.dumps({"data": rules}))

    def annotate(self, kind: str, names: list[str], annotation: dict[str, str]) -> None:
        connection = HTTPSConnection(self.address, context=self.tls)
        headers = self.headers | {"Content-Type": "application/merge-patch+json"}
        for name in names:
            body = json.dumps({"metadata": {"annotations": annotation}})
            connection.request("PATCH", f"{OBJECTS}/{kind}/{name}", body, headers)
            reply = connection.getresponse()
            assert reply.status == 200, reply.read()
            reply.read()
        connection.close()

    def watch(self, names: list[str], is_done: Callable[[Any], bool]) -> None:
        connection = HTTPSConnection(self.address, context=self.tls, timeout=PATIENCE_SECONDS)
        connection.request("GET", f"{OBJECTS}/applications?watch=1", headers=self.headers)
        done = dict.fromkeys(names, False)
        for line in connection.getresponse():
            application = json.loads(line)["object"]
            if application["metadata"]["name"] in done:
                done[application["metadata"]["name"]] = is_done(application)
            if all(done.values()):
                return connection.close()
        raise AssertionError("the watch ended first")

    def processes(self) -> dict[str, int]:
        """By component. Another cluster on this machine has another network namespace."""
        found, network = {}, os.readlink("/proc/self/ns/net")
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if (folder / "comm").read_text() == "argocd\n" and os.readlink(folder / "ns/net") == network:
                    (name,) = re.findall(r"ARGOCD_BINARY_NAME=argocd-([a-z-]+)", (folder / "environ").read_text())
                    found[name] = int(folder.name)
            except (FileNotFoundError, ProcessLookupError):
                continue
        return found

    def cpu(self) -> dict[str, float]:
        return {name: cpu_seconds(pid) for name, pid in self.processes().items()}

    def megabytes(self) -> dict[str, float]:
        statuses = {name: Path(f"/proc/{pid}/status").read_text() for name, pid in self.processes().items()}
        return {name: int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024 for name, status in statuses.items()}

    def wait_until_idle(self) -> None:
        while True:
            before = sum(self.cpu().values())
            time.sleep(2)
            if sum(self.cpu().values()) - before < 0.2:
                return
