"""The processor time and the size of the API's replies, at the limits of a plane and of a group."""

from datetime import UTC, datetime
from pathlib import Path

from fleet import Fleet, cpu_seconds, fleet

# Tenants, and the apps of each.
SHAPES = [(3000, 15), (200, 200)]


def ask(made: Fleet, method: str, path: str, body: object = None, note: str = "") -> None:
    """The time is that of all of `dev`, so the table's engine is in it."""
    before = cpu_seconds(made.pid)
    reply = made.reply(method, path, body)
    seconds = cpu_seconds(made.pid) - before
    is_cut = b"no time to plan" in reply
    print(f"  {seconds:5.1f} s {len(reply) / 1e6:5.2f} MB  {method} {path} {note}{' (cut)' * is_cut}", flush=True)


def ask_for_plans(made: Fleet, query: str, note: str) -> None:
    for part in ["", "/summary", "/losses", f"/tenants/{made.tenants[0]}"]:
        ask(made, "GET", f"app-groups/g/plan{part}{query}", note=note)


def ask_for_records(made: Fleet) -> None:
    plane, tenant = f"app-planes/{made.planes[0]}", f"tenants/{made.tenants[0]}"
    rollout = f"rollouts/{made.api('GET', 'rollouts')['items'][0]['id']}"
    paths = ["tenants", "app-groups", "app-planes", "rollouts", "pipeline", "export", "backup", "audit"]
    paths += [f"fleet?at={datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", rollout, f"{rollout}/tenants"]
    paths += [f"app-groups/g{part}" for part in ["", "/history", "/candidates", "/check", "/deployments"]]
    paths += [f"{plane}{part}" for part in ["", "/drift", "/adoption", "/bootstrap", "/check"]]
    paths += [f"{tenant}{part}" for part in ["", "/history", "/changes", "/diagnosis", "/offboarding"]]
    for path in paths:
        ask(made, "GET", path)


def measure(programs: Path) -> None:
    for tenants, apps in SHAPES:
        with fleet(programs, 1, tenants, apps) as made:
            print(f"{tenants} tenants of {apps} apps", flush=True)
            made.change("off")
            ask_for_plans(made, "", "(an app off)")
            for info in made.infos:
                info["tag"] = "1.1.0"
            made.change("upgrade all")
            ask_for_plans(made, "?upgrade=true", "(every app's template and tag)")
            with made.finishing(tenants):
                ask(made, "POST", "app-groups/g/upgrade")
            made.wait_for(made.api("GET", "rollouts")["items"][0]["id"])
            made.repack()
            ask_for_records(made)
            ask_for_plans(made, "?rollback=true", "(of that upgrade)")
            ask(made, "POST", "app-groups/g/rollback")
