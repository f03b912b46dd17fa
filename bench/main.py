"""The measures of docs/performance.md. It prints figures, and sets no bound."""

import argparse
import json
import time
import zipfile
from pathlib import Path
from statistics import median
from typing import Any

import cost
import rivals
from fleet import APPS, CHECKOUT, TAGS, Fleet, fleet
from runtime_api import invoke

CHANGES = ["off", "on", "tag"]


def report(what: str, values: list[float], unit: str = "s") -> float:
    print(f"{what}: {median(values):.2f} {unit} ({min(values):.2f} to {max(values):.2f}, of {len(values)})", flush=True)
    return median(values)


def sample_event(function: str, made: Fleet) -> Any:
    """Names the fleet's records in place of the example's, so that the function finds them."""
    text = (CHECKOUT / "events" / f"{function}.json").read_text()
    for sample, real in {"seoul": made.planes[0], "tenant-a": made.tenants[0], "APP#dev": "APP#g"}.items():
        text = text.replace(sample, real)
    return json.loads(text)


def one_tenant(made: Fleet, tenant: str) -> float:
    start = time.monotonic()
    with made.finishing(1):
        made.api("PUT", f"tenants/{tenant}/exceptions/{APPS[-1]}", {"is_use": False})
    return time.monotonic() - start


def propagations(made: Fleet, rounds: int) -> dict[str, float]:
    seconds: dict[str, list[float]] = {kind: [] for kind in CHANGES}
    pushes = []
    for kind in CHANGES * rounds:
        made.change(kind)
        made.repack()
        before = made.host.pushes
        seconds[kind].append(made.propagate())
        pushes.append(made.host.pushes - before)
    print(f"{len(made.tenants)} tenants: at most {max(pushes)} pushes a propagation")
    return {kind: report(f"  Tenantry, {kind}", values) for kind, values in seconds.items()}


def speed(options: argparse.Namespace) -> None:
    with fleet(options.programs, 1, 1000) as made:
        ours = propagations(made, options.rounds)["off"]
        made.repack()
        sample = made.tenants[: options.rounds]
        floor = report("  floor", [rivals.floor(made) for _ in sample])
        baseline = report("  baseline, one tenant", [rivals.baseline(made, tenant) for tenant in sample])
        report("  Tenantry, one tenant", [one_tenant(made, tenant) for tenant in sample])
        print(f"  {baseline * 1000 / ours:.0f} times as fast as the baseline, and {ours / floor:.1f} times the floor")


def scale(options: argparse.Namespace) -> None:
    seconds = []
    for planes, each in [(1, 1000), (4, 2500)]:
        with fleet(options.programs, planes, each) as made:
            seconds.append(propagations(made, min(options.rounds, 3)))
    for kind in CHANGES:
        print(f"  {kind}: {seconds[1][kind] / seconds[0][kind]:.1f} times as long for 10 times the tenants")


def memory(options: argparse.Namespace) -> None:
    """`dev`'s own writer is held up at its fetch, and the Lambda's program does that run's work instead."""
    with fleet(options.programs, 1, 3000) as made:
        for kind in CHANGES:
            made.change(kind)
            made.repack()
            made.host.held.clear()
            made.host.released.clear()
            made.host.holds_next, pushes = True, made.host.pushes
            with made.finishing(3000):
                made.api("POST", "app-groups/g/propagate", {"confirm_removal": True})
                made.host.held.wait()
                holder = made.item(f"PLANE#{made.planes[0]}", "TURN")["holder"]["M"]["run"]["S"]
                done = invoke(options.programs / "git-update", sample_event("git-update", made) | {"id": holder}, made)
                assert made.host.pushes == pushes + 1
                made.host.released.set()
            print(f"git-update, 3000 tenants, {kind}: {done.peak_megabytes:.0f} MB at most, {done.seconds:.1f} s")


def price(options: argparse.Namespace) -> None:
    with fleet(options.programs, 1, 1000, cost.LOG) as made:
        for kind in CHANGES * options.rounds:
            made.change(kind)
            counts = cost.count(made)
            dollars = sum(cost.PRICES[name] * count for name, count in counts.items())
            print(f"1000 tenants, {kind}: ${dollars:.4f} for", ", ".join(f"{n} {name}" for name, n in counts.items()))


def start(options: argparse.Namespace) -> None:
    with fleet(options.programs, 1, 3) as made:
        for archive in sorted(it for it in options.dist.glob("*.zip") if it.stem != "builds"):
            program = made.root / archive.stem
            program.write_bytes(zipfile.ZipFile(archive).read("bootstrap"))
            program.chmod(0o755)
            event = sample_event(archive.stem, made)
            calls = [invoke(program, event, made) for _ in range(options.rounds * 3)]
            print(f"{archive.stem}, a zip of {archive.stat().st_size / 1e6:.1f} MB")
            report("  asks for its event", [call.seconds_to_ask * 1000 for call in calls], "ms")
            report("  replies", [call.seconds * 1000 for call in calls], "ms")


MEASURES = {"speed": speed, "scale": scale, "memory": memory, "cost": price, "start": start}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--programs", type=Path, required=True, help="the folder of tenantry and git-update")
    parser.add_argument("--dist", type=Path, default=CHECKOUT / "dist", help="the folder of the zips, for start")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, len(TAGS)))
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - MEASURES.keys():
        parser.error(f"there is no measure {', '.join(unknown)}")
    for name in arguments.measures or ["speed", "scale", "memory", "cost"]:
        MEASURES[name](arguments)
