"""How a backbone is tuned. The defaults are the paper's (section 4, appendix E.1)."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from torch import Tensor

from knowstfm.models.device import PRECISIONS
from knowstfm.models.task import Task
from knowstfm.targets.base import Target
from knowstfm.targets.classes import ClassTarget

LEARNING_RATES = {"full": 1e-4, "lora": 1e-3, "knowstfm": 1e-3}
SLOTS = ("hard", "soft", "off")
WEIGHT_DECAY = 1e-5
STEPS_PER_EVALUATION = 10
PAPER_SCHEDULE = ("hard", "soft", "soft")
ABOUT_COLUMNS = ("graph", "categorical", "evidence", "covariates")  # the fields that a job hands on to its tasks


@dataclass(frozen=True)
class TuningSettings:
    """What is trained, and for how long. `adaptation` is "full", "lora", or "knowstfm": LoRA and graph slots.

    Examples
    --------
    >>> TuningSettings(schedule=("hard", "soft")).slots(blocks=3)
    ('hard', 'soft', 'soft')
    """

    adaptation: str = "knowstfm"
    max_steps: int = 500
    patience: int | None = 25  # evaluations without a better validation loss; None never stops early
    rank: int = 16
    alpha: float = 32
    schedule: tuple[str, ...] = PAPER_SCHEDULE  # the last slot repeats on deeper backbones
    learning_rate: float | None = None  # None: the paper's for this adaptation
    compile: bool | str = "auto"
    precision: str = "auto"

    def __post_init__(self) -> None:
        is_schedule = isinstance(self.schedule, tuple | list) and self.schedule
        for name, valid, wanted in [
            ("adaptation", self.adaptation in tuple(LEARNING_RATES), f"one of {tuple(LEARNING_RATES)}"),
            ("max_steps", is_count(self.max_steps, 0), "a whole number, 0 or more"),
            ("patience", self.patience is None or is_count(self.patience, 1), "None or a whole number, 1 or more"),
            ("rank", is_count(self.rank, 1), "a whole number, 1 or more"),
            ("alpha", is_positive(self.alpha), "a positive number"),
            ("schedule", is_schedule and all(slot in SLOTS for slot in self.schedule), f"a list of slots from {SLOTS}"),
            ("learning_rate", self.learning_rate is None or is_positive(self.learning_rate), "None or positive"),
            ("compile", self.compile in ("auto", True, False), "'auto', True or False"),
            ("precision", self.precision in PRECISIONS, f"one of {PRECISIONS}"),
        ]:
            if not valid:
                raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")
        object.__setattr__(self, "schedule", tuple(self.schedule))

    def slot(self, block: int) -> str:
        return self.schedule[min(block, len(self.schedule) - 1)] if self.adaptation == "knowstfm" else "off"

    def slots(self, blocks: int) -> tuple[str, ...]:
        """The schedule as a backbone with so many slots runs it."""
        return tuple(map(self.slot, range(blocks)))


@dataclass(frozen=True)
class TuningJob:
    """One table to tune on, and how.

    Examples
    --------
    >>> import torch
    >>> TuningJob(torch.zeros(12, 3), torch.arange(12) % 2, 2, TuningSettings("lora"), seed=0).target.outputs
    2
    """

    rows: Tensor  # (R, C) float32, NaN where missing
    labels: Tensor  # (R, ...), as the target encodes them
    classes: int | Target  # how many, or a target of any kind
    settings: TuningSettings
    seed: int
    graph: Tensor | None = None  # (C, C)
    categorical: Tensor | None = None  # (C,)
    evidence: Tensor | None = None  # (K + 2, C)
    covariates: Tensor | None = None  # (C,)

    @classmethod
    def of(cls, task: Task, settings: TuningSettings, seed: int) -> TuningJob:
        """On the support rows of a task of one table."""
        about = {name: part[0] for name in ABOUT_COLUMNS if (part := getattr(task, name, None)) is not None}
        return cls(task.support[0], task.labels[0], task.target, settings, seed, **about)

    @property
    def about_columns(self) -> dict[str, Tensor]:
        """What every episode shares, as fields of its `Task`."""
        return {name: part[None] for name in ABOUT_COLUMNS if (part := getattr(self, name)) is not None}

    def __post_init__(self) -> None:
        if self.settings.adaptation == "knowstfm" and self.graph is None:
            raise ValueError("adaptation='knowstfm' needs a graph. Give one, or use adaptation='lora'.")

    @property
    def target(self) -> Target:
        return self.classes if isinstance(self.classes, Target) else ClassTarget(int(self.classes))


def is_count(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf
