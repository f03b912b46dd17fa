"""From a request until Argo CD shows it, for 20 tenants. Each side runs in a cluster of its own.

The floor has no control plane: it pushes the same commit, refreshes the same objects, and watches the Applications.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from argo import REFRESH, ArgoCd, is_ready, kubectl
from figures import report
from fleet import CHECKOUT, DUMMY_AWS, TAGS, Fleet, group
from git_host import git

TENANTS = 20


def bootstrap(programs: Path, made: Fleet) -> None:
    command = [str(programs / "tenantry"), "--url", made.endpoints["api"], "plane", "bootstrap", made.planes[0]]
    env = DUMMY_AWS | {"XDG_CONFIG_HOME": str(made.root)}
    kubectl("apply", "--filename=-", stdin=subprocess.check_output(command, env=env))


def applications(made: Fleet) -> list[str]:
    return made.tenants + [f"{tenant}--{app}" for tenant in made.tenants for app in made.apps]


@contextmanager
def costing(argo: ArgoCd, what: str, count: int) -> Iterator[None]:
    before = argo.cpu()
    yield
    argo.wait_until_idle()
    costs = ", ".join(f"{name} {(now - before[name]) / count * 1000:.0f} ms" for name, now in argo.cpu().items())
    print(f"Argo CD's processor time for each Application, {what}: {costs}", flush=True)


def floor_of_tag(argo: ArgoCd, made: Fleet, old: str, new: str) -> float:
    """It moves the second app, which is like the first that Tenantry moves."""
    app, clone = made.apps[1], Path(tempfile.mkdtemp(dir=made.root))
    names = [f"{tenant}--{app}" for tenant in made.tenants]
    start = time.monotonic()
    git(clone, "clone", "--quiet", "--depth=1", f"{made.host.url}/{made.planes[0]}.git", ".")
    for file in clone.glob(f"tenants/*/apps/{app}/rollout.yaml"):
        file.write_text(file.read_text().replace(f":{old}", f":{new}"))
    git(clone, "commit", "--quiet", "--all", "--message", "A new tag")
    git(clone, "push", "--quiet")
    revision = git(clone, "rev-parse", "HEAD").decode().strip()
    argo.annotate("applications", names, {REFRESH: "normal"})
    argo.watch(names, lambda it: is_ready(it, revision))
    return time.monotonic() - start


def with_tenantry(programs: Path, rounds: int) -> dict[str, list[float]]:
    argo = ArgoCd()
    with group(programs, 15, "warn", "--kubeconfig", os.environ["KUBECONFIG"]) as made:
        made.add_plane({"context": "tenantry"})
        bootstrap(programs, made)
        argo.wait_until_idle()
        seconds = {"onboarding": [made.onboard(TENANTS)], "tag": [], "floor of tag": []}
        for number in range(rounds):
            argo.wait_until_idle()
            made.change("tag")
            seconds["tag"].append(made.roll_out("tag"))
            argo.wait_until_idle()
            seconds["floor of tag"].append(floor_of_tag(argo, made, TAGS[number], TAGS[number + 1]))
        return seconds


def without_tenantry(programs: Path, _rounds: int) -> dict[str, list[float]]:
    """Tenantry only writes the files, before the clock starts, for a plane that has no cluster."""
    argo = ArgoCd()
    with group(programs) as made:
        plane = made.add_plane()
        made.onboard(TENANTS)
        url, clone, names = f"{made.host.url}/{plane}.git", made.root / "floor", applications(made)
        git(made.root, "clone", "--quiet", url, "floor")
        git(made.root / f"{plane}.git", "update-ref", "-d", "refs/heads/main")
        bootstrap(programs, made)
        argo.wait_until_idle()
        idle = argo.megabytes()
        with costing(argo, "to make and sync it", len(names)):
            start = time.monotonic()
            git(clone, "push", "--quiet", "origin", "main")
            argo.annotate(
                "applicationsets", [f"tenantry--{plane}"], {"argocd.argoproj.io/application-set-refresh": "true"}
            )
            argo.watch(names, is_ready)
            seconds = time.monotonic() - start
        git(clone, "commit", "--quiet", "--allow-empty", "--message", "A commit that changes no app")
        git(clone, "push", "--quiet", "origin", "main")
        with costing(argo, "to refresh it after a commit", len(names)):
            argo.annotate("applications", names, {REFRESH: "normal"})
            argo.watch(names, is_ready)
        for name, peak in argo.megabytes().items():
            print(f"{name}: {idle[name]:.0f} MB idle, and {(peak - idle[name]) / len(names):.2f} MB an Application")
        return {"floor of onboarding": [seconds]}


def measure(programs: Path, rounds: int) -> None:
    # Argo CD's own poll would fall into some samples and not into others.
    env = os.environ | {"ARGOCD_RECONCILIATION_TIMEOUT": "24h"}
    seconds: dict[str, list[float]] = {}
    for side in SIDES:
        with tempfile.NamedTemporaryFile() as result:
            command = [sys.executable, "-B", __file__, side, str(programs), str(rounds), result.name]
            subprocess.run([CHECKOUT / "scripts/with-cluster", *command], env=env, check=True)
            seconds |= json.load(result)
    for what in ["tag", "onboarding"]:
        ratio = report(f"Tenantry, {what}", seconds[what]) / report(f"floor, {what}", seconds[f"floor of {what}"])
        print(f"  {ratio:.2f} times the floor", flush=True)


SIDES = {"with": with_tenantry, "without": without_tenantry}

if __name__ == "__main__":
    side, folder, count, result_file = sys.argv[1:]
    Path(result_file).write_text(json.dumps(SIDES[side](Path(folder), int(count))))
