"""Where the knowledge graph enters attention between columns (KnowsTFM, section 3.3)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CLOSED = -1e4  # the paper's -C: no float32 sum notices its exponential, and unlike -inf it can be multiplied by 0


class GraphSlot(nn.Module):
    """Turns a feature graph into a bias on one block's attention logits. Off until a buffer is set.

    Both buffers are results of tuning (see `adapt/adapters.py`), so a pretrained model has no extra parameters.
    """

    hard: Tensor | None  # (): 1 closes attention between unlinked columns, 0 leaves it open
    strength: Tensor | None  # (H,): the soft slot's sigmoid(gate) * scale, added where columns are linked

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.register_buffer("hard", None)
        self.register_buffer("strength", None)
        self.register_load_state_dict_pre_hook(_make_buffers)

    def forward(self, graph: Tensor | None) -> Tensor | None:
        """(B, C, C) graph -> (B, H or 1, C, C) bias. The diagonal stays open, so an unlinked column keeps itself."""
        if graph is None:
            return None
        linked, bias = graph[:, None], None
        if self.hard is not None:
            itself = torch.eye(graph.shape[-1], device=graph.device)
            bias = self.hard * CLOSED * (1 - torch.maximum(linked, itself))
        if self.strength is not None:
            soft = self.strength[:, None, None] * linked
            bias = soft if bias is None else bias + soft
        return bias

    def over_tokens(self, graph: Tensor | None, before: int, after: int) -> Tensor | None:
        """The bias (B, 1, H or 1, T, T) for every row, open to and from the label or CLS tokens around the columns."""
        bias = self(graph)
        return None if bias is None else F.pad(bias, (before, after, before, after))[:, None]


def _make_buffers(slot: GraphSlot, state_dict: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """PyTorch loads only into buffers that exist."""
    for name in ("hard", "strength"):
        if prefix + name in state_dict:
            setattr(slot, name, torch.empty_like(state_dict[prefix + name]))
