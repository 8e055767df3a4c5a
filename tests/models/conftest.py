import pytest
import torch
from knowstfm.models.catalog import build_backbone
from knowstfm.models.task import Task
from knowstfm.targets.classes import ClassTarget

TINY = {
    "pfn": ("nanotabpfn-small", {"width": 32, "heads": 2, "hidden": 48, "layers": 3}),
    "pfn-pre-norm": ("nanotabpfn-small", {"width": 24, "heads": 2, "hidden": 40, "layers": 3, "pre_norm": True}),
    "icl": ("nanotabicl-small", {"width": 16, "heads": 2, "row_blocks": 3, "inducing_points": 12}),
}


@pytest.fixture(params=TINY)
def model(request):
    """A tiny backbone with no weight at its special initial value, and a hard then a soft slot."""
    torch.manual_seed(0)
    name, sizes = TINY[request.param]
    model = build_backbone(name, **sizes)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    first, second = model.graph_slots()
    first.hard, second.strength = torch.ones(()), torch.tensor([0.5, 2.0])
    return model


@pytest.fixture
def make_task():
    def make(seed=0, tables=1, support=11, queries=8, columns=7, classes=3):
        generator = torch.Generator().manual_seed(seed)
        rows = torch.randn(tables, support + queries, columns, generator=generator)
        links = (torch.rand(tables, columns, columns, generator=generator) < 0.3).float().triu(1)
        labels = (torch.arange(support) % classes).expand(tables, -1)
        return Task(rows[:, :support], labels, rows[:, support:], ClassTarget(classes), links + links.mT)

    return make
