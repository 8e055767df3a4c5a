"""What each adaptation trains (KnowsTFM, section 3.3 and algorithm 1).

An adapter never edits its backbone. It yields the tensors that stand in for some of the backbone's, so many
adapters can share one frozen backbone, and a tuned model is an ordinary backbone with those tensors loaded.
"""

import torch
from torch import Tensor, nn

from knowstfm.adapt.settings import TuningSettings
from knowstfm.models.backbone import Backbone


class FullWeights(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.detach().clone())

    def forward(self) -> Tensor:
        return self.weight


class LoRA(nn.Module):
    """W + (alpha / r) B A. Merging costs one small product per step, where a side path would cost two per cell."""

    def __init__(self, weight: Tensor, rank: int, alpha: float, generator: torch.Generator) -> None:
        super().__init__()
        outputs, inputs = weight.shape
        self.base, self.scaling = weight.detach(), alpha / rank
        self.lora_A = nn.Parameter(torch.randn(rank, inputs, generator=generator) * rank**-0.5)
        self.lora_B = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self) -> Tensor:
        return torch.addmm(self.base, self.lora_B, self.lora_A, alpha=self.scaling)


class SoftSlot(nn.Module):
    """Per head, sigmoid(gate) * scale, which starts at 0.5."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.gate, self.scale = nn.Parameter(torch.zeros(heads)), nn.Parameter(torch.ones(heads))

    def forward(self) -> Tensor:
        return torch.sigmoid(self.gate) * self.scale


class HardSlot(nn.Module):
    on: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("on", torch.ones(()))

    def forward(self) -> Tensor:
        return self.on


class Adapter(nn.Module):
    """Everything that one run trains. Calling it gives the stand-in tensors, by their names in the backbone."""

    def __init__(self, model: Backbone, settings: TuningSettings, seed: int) -> None:
        super().__init__()
        parts: dict[str, nn.Module] = {}
        generator = torch.Generator().manual_seed(seed)
        adapted = set() if settings.adaptation == "full" else set(nn.ModuleList(model.adapted_blocks()).parameters())
        for name, weight in model.named_parameters():
            if settings.adaptation == "full":
                parts[name] = FullWeights(weight)
            elif weight in adapted and weight.ndim == 2:
                parts[name] = LoRA(weight, int(settings.rank), settings.alpha, generator)
        paths = {module: path for path, module in model.named_modules()}
        for block, slot in enumerate(model.graph_slots()):
            if settings.slot(block) == "hard":
                parts[f"{paths[slot]}.hard"] = HardSlot()
            elif settings.slot(block) == "soft":
                parts[f"{paths[slot]}.strength"] = SoftSlot(slot.heads)
        self.names, self.parts = list(parts), nn.ModuleList(parts.values())
        self.to(next(model.parameters()).device)

    def forward(self) -> dict[str, Tensor]:
        return {name: part() for name, part in zip(self.names, self.parts, strict=True)}
