"""Printing what was measured."""

from statistics import median


def report(what: str, values: list[float], unit: str = "s") -> float:
    print(f"{what}: {median(values):.2f} {unit} ({min(values):.2f} to {max(values):.2f}, of {len(values)})", flush=True)
    return median(values)
