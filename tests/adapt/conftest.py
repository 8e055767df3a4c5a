import pytest
import torch
from knowstfm.models.catalog import build_backbone

TINY = {
    "nanotabpfn-small": {"width": 16, "heads": 2, "hidden": 32, "layers": 3},
    "nanotabicl-small": {"width": 16, "heads": 2, "row_blocks": 3, "column_blocks": 1, "inducing_points": 4},
}


@pytest.fixture(params=TINY)
def model(request):
    torch.manual_seed(0)
    return build_backbone(request.param, **TINY[request.param])


@pytest.fixture
def table():
    """Rows, labels and classes of an easy problem."""
    labels = torch.arange(30) % 2
    return torch.randn(30, 5, generator=torch.Generator().manual_seed(0)) + 2 * labels[:, None], labels, 2


@pytest.fixture
def chain():
    return torch.ones(4).diag(1) + torch.ones(4).diag(-1)
