"""A question's answer, and how scores are put into words."""

from collections.abc import Sequence
from dataclasses import dataclass

from knowstfm.evaluation.intervals import TIE_MARGIN, UNDECIDED, Interval

MOST_LISTED = 6  # names in one sentence
_READINGS = {"tie": "is a tie", UNDECIDED: "could be chance"}  # of a difference's outcome


@dataclass(frozen=True)
class Answer:
    question: str
    tone: str  # "yes", "no" or "open"
    headline: str
    detail: str


@dataclass(frozen=True)
class Metric:
    """A score's names and its spelling."""

    name: str  # inside a sentence
    column: str  # in scores.tsv
    explanation: str = ""
    is_percentage: bool = False
    has_unit: bool = False  # the label's own

    @property
    def title(self) -> str:
        return capitalised(self.name)

    @property
    def unit(self) -> str:
        """Of a difference."""
        return " points" if self.is_percentage else ""

    @property
    def tie_margin(self) -> str:
        return f"{100 * TIE_MARGIN:.0f} points" if self.is_percentage else f"{TIE_MARGIN:g}"

    def show(self, score: float) -> str:
        if self.has_unit:
            return quantity(score)
        return percent(score) if self.is_percentage else f"{score:z.2f}".replace("-", "−")

    def show_change(self, change: float) -> str:
        if self.is_percentage:
            return points(change)
        return f"{change:+.3f}".replace("-", "−") if round(change, 3) else "0.000"

    def show_range(self, score: Interval) -> str:
        return f"{self.show(score.low)} to {self.show(score.high)}"

    def compare(self, lead: Interval, rival: str) -> str:
        """A sentence on a model that was just named.

        >>> Metric("accuracy", "", is_percentage=True).compare(Interval(-0.03, -0.1, 0.04), "the forest")
        'It is 3.0 points behind the forest (95% interval 10.0 behind to 4.0 ahead), which could be chance.'
        """
        size, low, high = (self.show_change(abs(each)).lstrip("+") for each in (lead.value, lead.low, lead.high))
        place = f"{size}{self.unit} {'ahead of' if lead.value > 0 else 'behind'}" if float(size) else "level with"
        span = f"{low} behind to {high} ahead"
        if lead.low > 0 or lead.high < 0:
            span = f"{low} to {high} ahead" if lead.low > 0 else f"{high} to {low} behind"
        reading = _READINGS.get(lead.outcome, "is more than chance explains")
        return f"It is {place} {rival} (95% interval {span}), which {reading}."

    def phrase(self, score: float) -> str:
        """As in "Yes, with 80% balanced accuracy"."""
        return f"{self.show(score)} {self.name}" if self.is_percentage else f"{self.name} {self.show(score)}"


def standing(lead: Interval) -> str:
    """Beside a rival's row, where a bare "better" would seem to be said of the rival."""
    return {"better": "first row wins", "worse": "first row loses"}.get(lead.outcome, lead.outcome)


def capitalised(words: str) -> str:
    return words[0].upper() + words[1:]


def joined(parts: Sequence[str]) -> str:
    """As a sentence lists them.

    >>> joined(["age", "sex", "stage"]), joined("abcdefg")
    ('age, sex and stage', 'a, b, c, d, e and 2 more')
    """
    if len(parts) > MOST_LISTED:
        parts = [*parts[: MOST_LISTED - 1], f"{len(parts) - MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def percent(share: float) -> str:
    return f"{share:.0%}"


def quantity(value: float) -> str:
    """A number in a user's unit, to three digits or to the nearest whole.

    >>> quantity(12345.6), quantity(-0.012345), quantity(36.0)
    ('12,346', '−0.0123', '36')
    """
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3g}").replace("-", "−")


def points(change: float) -> str:
    """A difference in percentage points, with its sign."""
    return f"{100 * change:+.1f}".replace("-", "−") if round(change, 3) else "0.0"
