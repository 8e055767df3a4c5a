"""The passes over one frozen backbone that train and judge a group of runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from knowstfm.adapt.lockstep import has_frozen_stem, join, stack, with_stems
from knowstfm.adapt.run import Run
from knowstfm.models.accelerate import Forward
from knowstfm.models.backbone import Backbone
from knowstfm.models.device import autocast
from knowstfm.models.task import Episode


@dataclass(frozen=True)
class Passes:
    """For runs that step together: in one pass if `stacked`, or else in one each. Every run has an episode, in turn."""

    model: Backbone
    forward: Forward
    runs: list[Run]
    stacked: bool

    def of(self, runs: list[Run]) -> Passes:
        return replace(self, runs=runs)

    def prepared(self, episodes: list[Episode]) -> list[Episode]:
        """On the model's device, and with their stems if tuning leaves those alone."""
        device, settings = next(self.model.parameters()).device, self.runs[0].settings
        episodes = [episode.to(device) for episode in episodes]
        if not has_frozen_stem(self.model, settings):
            return episodes
        with autocast(self.model, device, settings.precision):
            return with_stems(self.model, episodes, [run.episodes.fingerprint for run in self.runs])

    def set_gradients(self, episodes: list[Episode]) -> None:
        for loss in self._losses(self.prepared(episodes), adapted=True):
            loss.sum().backward()

    @torch.no_grad()
    def losses(self, prepared: list[Episode], adapted: bool = True) -> Tensor:
        return torch.cat(list(self._losses(prepared, adapted)))

    def _losses(self, episodes: list[Episode], adapted: bool) -> Iterator[Tensor]:
        """Of each pass in turn, one for each of its runs."""
        for group in [slice(None)] if self.stacked else [slice(at, at + 1) for at in range(len(self.runs))]:
            episode = join(episodes[group])
            weights: list[dict[str, Tensor]] = [run.adapter() if adapted else {} for run in self.runs[group]]
            if len(weights) > 1:
                yield episode.loss(self.forward(episode.task, stack(weights), True))
            else:
                yield episode.loss(self.forward(episode.task, *weights))
