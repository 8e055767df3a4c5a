"""How to pretrain: the paper's recipe, and a fast one."""

from dataclasses import dataclass, fields, replace
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """The defaults are KnowsTFM's Table 6. It does not mention clipping, which nanoTabPFN's own loop has."""

    steps: int = 3000
    batch: int = 4  # tables in an episode
    accumulate: int = 1  # episodes in a step; unlike an episode's tables, they may differ in shape
    seed: int = 2402
    learning_rate: float = 1e-4  # AdamW's
    muon_learning_rate: float | None = None  # None leaves the hidden matrices to AdamW too
    weight_decay: float = 0.0
    warmup: float = 0.0  # share of the steps over which the rates rise from zero
    cooldown: float = 0.0  # share of the steps over which they fall to zero
    clip: float = 1.0  # the largest gradient norm
    averaged: float = 0.0  # share of the last steps whose weights are averaged into the result
    precision: str = "auto"
    compile: bool | str = "auto"

    def __post_init__(self) -> None:
        if self.steps < 0 or min(self.batch, self.accumulate) < 1:
            raise ValueError(f"steps must be at least 0, and batch and accumulate at least 1; got {self}.")
        if not all(0 <= share <= 1 for share in (self.warmup, self.cooldown, self.averaged)):
            raise ValueError(f"warmup, cooldown and averaged are shares of the steps, from 0 to 1; got {self}.")

    def rate_factor(self, step: int) -> float:
        rising = (step + 1) / max(self.warmup * self.steps, 1)
        falling = (self.steps - step) / max(self.cooldown * self.steps, 1)
        return min(1.0, rising, falling)


RECIPES = {
    "paper": Recipe(),
    "fast": Recipe(learning_rate=3e-3, muon_learning_rate=0.01, weight_decay=0.01, warmup=0.02, cooldown=0.6),
}


def build_recipe(name: str, **overrides: Any) -> Recipe:
    if name not in RECIPES:
        raise ValueError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    known = [field.name for field in fields(Recipe)]
    if unknown := sorted(overrides.keys() - known):
        raise ValueError(f"A recipe has no setting {', '.join(unknown)}. It has {', '.join(known)}.")
    return replace(RECIPES[name], **overrides)
