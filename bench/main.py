"""The measures of docs/reference/performance.md. It prints figures, and sets no bound."""

import argparse
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import charts
import cluster
import cost
import memory
import rivals
import routes
from figures import report
from fleet import CHECKOUT, TAGS, Fleet, fleet, group
from runtime_api import invoke, sample_event

PROPAGATIONS = ["off", "on", "tag"]


def one_tenant(made: Fleet, tenant: str) -> float:
    start = time.monotonic()
    with made.finishing(1):
        made.api("PUT", f"tenants/{tenant}/exceptions/{made.apps[-1]}", {"is_use": False})
    return time.monotonic() - start


def rollouts(made: Fleet, kinds: list[str], rounds: int) -> dict[str, float]:
    seconds: dict[str, list[float]] = {kind: [] for kind in kinds}
    pushes = []
    for kind in kinds * rounds:
        made.change(kind)
        made.repack()
        before = made.host.pushes
        seconds[kind].append(made.roll_out(kind))
        pushes.append(made.host.pushes - before)
    print(f"{len(made.tenants)} tenants: at most {max(pushes)} pushes a rollout")
    return {kind: report(f"  Tenantry, {kind}", values) for kind, values in seconds.items()}


def speed(options: argparse.Namespace) -> None:
    with group(options.programs) as made:
        made.add_plane()
        ours = {"onboarding": report("1000 tenants, onboarding", [made.onboard(1000)])}
        ours |= rollouts(made, PROPAGATIONS, options.rounds)
        ours |= rollouts(made, ["upgrade", "rollback"], options.rounds)
        made.repack()
        sample, off = made.tenants[: options.rounds], ours["off"]
        floor = report("  floor", [rivals.floor(made) for _ in sample])
        baseline = report("  baseline, one tenant", [rivals.baseline(made, tenant) for tenant in sample])
        print(f"  {baseline * 1000 / off:.0f} times as fast as the baseline, and {off / floor:.1f} times the floor")
        for kind in ["onboarding", "upgrade", "rollback"]:
            print(f"  {kind}: {ours[kind] / off:.1f} times as long as an app off")


def small(options: argparse.Namespace) -> None:
    seconds = []
    for count in [30, 1000]:
        with fleet(options.programs, 1, count) as made:
            samples = [one_tenant(made, tenant) for tenant in made.tenants[: options.rounds * 3]]
            seconds.append(report(f"one tenant among {count}", samples))
    print(f"  {seconds[1] / seconds[0]:.1f} times as long")


def scale(options: argparse.Namespace) -> None:
    seconds = []
    for planes, each in [(1, 1000), (4, 2500)]:
        with fleet(options.programs, planes, each) as made:
            seconds.append(rollouts(made, PROPAGATIONS, min(options.rounds, 3)))
    for kind in PROPAGATIONS:
        print(f"  {kind}: {seconds[1][kind] / seconds[0][kind]:.1f} times as long for 10 times the tenants")


def price(options: argparse.Namespace) -> None:
    with fleet(options.programs, 1, 1000, log=cost.LOG) as made:
        for kind in PROPAGATIONS * options.rounds:
            made.change(kind)
            counts = cost.count(made, kind)
            dollars = sum(cost.PRICES[name] * count for name, count in counts.items())
            print(f"1000 tenants, {kind}: ${dollars:.4f} for", ", ".join(f"{n} {name}" for name, n in counts.items()))


def start(options: argparse.Namespace) -> None:
    with fleet(options.programs, 1, 3) as made:
        for archive in sorted(it for it in options.dist.glob("*.zip") if it.stem not in ("builds", "renderers")):
            program = made.root / archive.stem
            program.write_bytes(zipfile.ZipFile(archive).read("bootstrap"))
            program.chmod(0o755)
            event = sample_event(archive.stem, made)
            calls = [invoke(program, event, made) for _ in range(options.rounds * 3)]
            print(f"{archive.stem}, a zip of {archive.stat().st_size / 1e6:.1f} MB")
            report("  asks for its event", [call.seconds_to_ask * 1000 for call in calls], "ms")
            report("  replies", [call.seconds * 1000 for call in calls], "ms")


MEASURES: dict[str, Callable[[argparse.Namespace], None]] = {
    "speed": speed,
    "small": small,
    "scale": scale,
    "routes": lambda options: routes.measure(options.programs),
    "charts": lambda options: charts.measure(options.programs, options.rounds),
    "memory": lambda options: memory.measure(options.programs),
    "cost": price,
    "cluster": lambda options: cluster.measure(options.programs, options.rounds),
    "start": start,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--programs", type=Path, required=True, help="the folder of tenantry and git-update")
    parser.add_argument("--dist", type=Path, default=CHECKOUT / "dist", help="the folder of the zips, for start")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, len(TAGS)))
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - MEASURES.keys():
        parser.error(f"there is no measure {', '.join(unknown)}")
    for name in arguments.measures or [name for name in MEASURES if name != "start"]:
        MEASURES[name](arguments)
