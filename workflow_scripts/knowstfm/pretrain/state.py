"""Everything that a pretraining run needs to go on after a kill, in one safetensors file."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from knowstfm.io.storage import FIRST_VERSION, atomic_path, check_version
from knowstfm.io.tensors import digest


@dataclass
class RunState:
    model: nn.Module
    optimisers: list[torch.optim.Optimizer]
    average: dict[str, Tensor]  # running mean of the weights; empty until averaging starts
    losses: list[float]  # one per finished step, NaN where the step was skipped

    def save(self, path: Path) -> None:
        sections = {"model": self.model.state_dict(), "average": self.average}
        for number, optimiser in enumerate(self.optimisers):
            sections |= {f"optimiser{number}/{key}": state for key, state in optimiser.state_dict()["state"].items()}
        tensors = {
            f"{section}/{name}": tensor.detach().cpu().contiguous().clone()
            for section, named in sections.items()
            for name, tensor in named.items()
        }
        tensors |= {"losses": torch.tensor(self.losses, dtype=torch.float64), "version": torch.tensor(FIRST_VERSION)}
        with atomic_path(path) as scratch:
            save_file(tensors | {"checksum": _checksum(tensors)}, scratch)

    def restore(self, path: Path) -> None:
        damaged = f"The unfinished pretraining in {path} is damaged. Delete that file to start the run again."
        try:
            tensors = load_file(path)
            version, checksum = int(tensors["version"]), tensors.pop("checksum")
        except (SafetensorError, KeyError) as error:
            raise ValueError(damaged) from error
        check_version(path, version)
        if not checksum.equal(_checksum(tensors)):
            raise ValueError(damaged)

        self.model.load_state_dict(_section(tensors, "model"))
        self.losses = tensors["losses"].tolist()
        device = next(self.model.parameters()).device
        self.average = {name: tensor.to(device) for name, tensor in _section(tensors, "average").items()}
        for number, optimiser in enumerate(self.optimisers):
            stored = _section(tensors, f"optimiser{number}")
            state = {int(key): _section(stored, key) for key in {name.partition("/")[0] for name in stored}}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def _section(tensors: dict[str, Tensor], section: str) -> dict[str, Tensor]:
    prefix = f"{section}/"
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _checksum(tensors: dict[str, Tensor]) -> Tensor:
    return torch.tensor(list(digest(tensors)), dtype=torch.uint8)
