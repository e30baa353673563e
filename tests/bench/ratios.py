"""Ratios of times with 95% confidence intervals, worked out on logarithms."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# The 97.5th percentile of Student's t for one to nine degrees of freedom.
STUDENT = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26)


@dataclass(frozen=True)
class Ratio:
    value: float
    margin: float  # half the interval of its logarithm; infinite after one run

    @property
    def interval(self) -> tuple[float, float] | None:
        factor = math.exp(self.margin)
        return (self.value / factor, self.value * factor) if math.isfinite(factor) else None

    def __str__(self) -> str:
        return f"{self.value:.2f}x" + (f" ±{math.expm1(self.margin):.1%}" if self.interval else "")


def paired(over: Sequence[float], under: Sequence[float]) -> Ratio:
    """Each time is compared only with its partner from the same turn, so a slow drift of the machine cancels."""
    logs = [math.log(a / b) for a, b in zip(over, under, strict=True)]
    value, freedom = math.exp(statistics.fmean(logs)), len(logs) - 1
    if not freedom:
        return Ratio(value, math.inf)
    student = STUDENT[freedom - 1] if freedom <= len(STUDENT) else 1.96 + 2.7 / freedom
    return Ratio(value, student * statistics.stdev(logs) / math.sqrt(len(logs)))


def geometric_mean(ratios: Sequence[Ratio]) -> Ratio:
    """The interval covers the noise of these programs, and says nothing of other programs."""
    return Ratio(statistics.geometric_mean(ratio.value for ratio in ratios),
                 math.hypot(*(ratio.margin for ratio in ratios)) / len(ratios))
