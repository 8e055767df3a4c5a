"""Recording a tuning step once on a GPU, and replaying it.

A nano model's step is hundreds of small kernels, which the card finishes sooner than Python can launch them. A CUDA
graph launches them all at once.
"""

from collections.abc import Callable
from functools import cache

import torch

from knowstfm.models.backbone import Backbone
from knowstfm.models.task import Episode

MIN_CALLS_TO_RECORD = 10

type Work[Result] = Callable[[list[Episode]], Result]


def replayed[Result](work: Work[Result], model: Backbone, calls: int) -> Work[Result]:
    """`work`, from a recording if one can be made and so many `calls` are worth it."""
    device = next(model.parameters()).device
    return Replay(work, device) if model.traceable and device.type == "cuda" and calls >= MIN_CALLS_TO_RECORD else work


class Replay[Result]:
    """Stands in for `work`, on episodes whose shapes never change.

    Only the card's part of `work` is repeated. It reads weights where they were at the first call, and writes over its
    last result and gradients.
    """

    def __init__(self, work: Work[Result], device: torch.device) -> None:
        self.work, self.device = work, device
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, episodes: list[Episode]) -> Result:
        with torch.cuda.device(self.device):
            self.graph = self.graph or self._record(episodes)
            for recorded, episode in zip(self.episodes, episodes, strict=True):
                for place, values in zip(recorded.tensors(), episode.tensors(), strict=True):
                    place.copy_(values, non_blocking=True)
            self.graph.replay()
        return self.result

    def _record(self, episodes: list[Episode]) -> torch.cuda.CUDAGraph:
        self.episodes = [episode.to(self.device) for episode in episodes]
        graph, stream = torch.cuda.CUDAGraph(), _recording_stream(self.device)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self.work(self.episodes)  # libraries set themselves up at a first call, which cannot be recorded
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            self.result = self.work(self.episodes)
        return graph


@cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all recordings, since cuBLAS keeps a workspace for each stream that it meets."""
    return torch.cuda.Stream(device)
