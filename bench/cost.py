"""What one propagation would cost on AWS, from what local mode counted."""

import re
import time
from collections import Counter

from fleet import Fleet

LOG = "warn,tenantry=info,tenantry_local=debug"
# Dollars for one of each, on demand in us-east-1, with no free tier.
PRICES = {
    "table write units": 0.625e-6,
    "table read units": 0.125e-6,
    "state transitions": 25e-6,
    "invocations": 0.2e-6,
    "gigabyte-seconds": 13.3334e-6,
    "events": 1e-6,
    "log kilobytes": 0.5e-6,
}
# The most that any function has, which is git-update's.
GIGABYTES = 2
MACHINES = [f"arn:aws:states:us-east-1:000000000000:stateMachine:{name}" for name in ["pipeline", "rollout"]]


def executions(fleet: Fleet) -> dict[str, str]:
    lists = (
        fleet.aws("AWSStepFunctions.ListExecutions", {"stateMachineArn": it, "maxResults": 1000}) for it in MACHINES
    )
    return {it["executionArn"]: it["status"] for found in lists for it in found["executions"]}


def count(fleet: Fleet, kind: str) -> Counter[str]:
    """Rolls out what is saved. `fleet` must log at the level of `LOG`."""
    log = fleet.root / "dev/dev.log"
    earlier, log_start, events_start = executions(fleet), log.stat().st_size, fleet.events_file.stat().st_size
    start = time.monotonic()
    fleet.roll_out(kind)
    seconds = time.monotonic() - start
    while "RUNNING" in executions(fleet).values():
        time.sleep(0.2)

    text = log.read_bytes()[log_start:].decode()
    counts: Counter[str] = Counter()
    for operation, units in re.findall(r'operation="(\w+)" units=([\d.]+)', text):
        counts["table write units" if "Write" in operation else "table read units"] += round(float(units))
    for arn in executions(fleet).keys() - earlier.keys():
        history = fleet.aws("AWSStepFunctions.GetExecutionHistory", {"executionArn": arn, "maxResults": 1000})
        counts["state transitions"] += 2 + sum(it["type"].endswith("StateEntered") for it in history["events"])
    durations = [int(it) / 1000 for it in re.findall(r"milliseconds=(\d+)", text)] + [seconds]
    counts["invocations"], counts["gigabyte-seconds"] = len(durations), round(sum(durations) * GIGABYTES)
    counts["events"] = fleet.events_file.read_bytes()[events_start:].count(b"\n")
    counts["log kilobytes"] = sum(len(line) for line in text.splitlines() if " DEBUG " not in line) // 1000
    return counts
