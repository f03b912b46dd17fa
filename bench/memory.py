"""The peak memory of the `git-update` program, while it writes one change for a whole plane."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from fleet import Fleet, group
from runtime_api import invoke, sample_event

TENANTS = 3000


def set_turn(made: Fleet, is_taken: bool) -> None:
    """No run claims a tenant while the plane's turn is taken, so all the work that comes meanwhile shares one."""
    lease = {"M": {"run": {"S": "benchmark"}, "expires_at": {"S": "2999-01-01T00:00:00Z"}}}
    update = {
        "TableName": made.endpoints["table"],
        "Key": {"PK": {"S": f"PLANE#{made.planes[0]}"}, "SK": {"S": "TURN"}},
        "UpdateExpression": "SET holder = :holder ADD revision :one",
        "ExpressionAttributeValues": {":holder": lease if is_taken else {"NULL": True}, ":one": {"N": "1"}},
    }
    made.aws("DynamoDB_20120810.UpdateItem", update)


def measure_one(programs: Path, made: Fleet, what: str, ask: Callable[[], object]) -> None:
    """`dev`'s own writer is held up at its fetch, and the Lambda's program does that run's work instead."""
    host, pushes = made.host, made.host.pushes
    host.held.clear()
    host.released.clear()
    with made.finishing(TENANTS):
        set_turn(made, True)
        ask()
        host.holds_next = True
        set_turn(made, False)
        host.held.wait()
        holder = made.item(f"PLANE#{made.planes[0]}", "TURN")["holder"]["M"]["run"]["S"]
        done = invoke(programs / "git-update", sample_event("git-update", made) | {"id": holder}, made)
        assert host.pushes == pushes + 1
        host.released.set()
    print(f"git-update, {TENANTS} tenants, {what}: {done.peak_megabytes:.0f} MB, {done.seconds:.1f} s", flush=True)
    made.repack()


def measure(programs: Path) -> None:
    with group(programs) as made:
        made.add_plane()
        measure_one(programs, made, "onboarding", lambda: made.create_tenants(TENANTS))
        for kind in ["tag", "off", "upgrade all"]:
            made.change(kind)
            measure_one(programs, made, kind, partial(made.start, kind))
