"""Prints what was measured, and whether each target is met."""

from bisect import bisect_left
from collections.abc import Sequence
from statistics import median


def spread(values: Sequence[float], digits: int = 0) -> str:
    """Formats the median, followed by the lowest and the highest value."""
    middle, low, high = (f"{pick(values):,.{digits}f}" for pick in (median, min, max))
    return f"{middle} ({low}–{high})" if len(values) > 1 else middle


def busiest_second(arrivals: Sequence[float]) -> int:
    """The most requests that arrived within any one second."""
    times = sorted(arrivals)
    return max(bisect_left(times, time + 1) - index for index, time in enumerate(times))


def show(label: str, figure: str) -> None:
    print(f"  {label:<46}{figure}", flush=True)


def judge(label: str, figure: str, target: str, met: bool) -> None:
    show(label, f"{figure}; target {target}: {'met' if met else 'MISSED'}")


def judge_ratio(label: str, ours: Sequence[float], peer: Sequence[float], least: float) -> None:
    """Each round is compared with the peer's turn in the same round."""
    ratios = [one / other for one, other in zip(ours, peer, strict=True)]
    judge(label, f"{spread(ratios, 2)}×", f"{least}×", median(ratios) >= least)


def expect(what: str, found: object, wanted: object) -> None:
    """Stops the benchmark if the work was not done, since its figure would mean nothing."""
    if found != wanted:
        raise SystemExit(f"{what}: expected {wanted}, found {found}")
