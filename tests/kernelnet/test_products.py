import pytest
import torch
from knowstfm.models.kernelnet import products as module
from torch.testing import assert_close


@pytest.mark.parametrize("rows", [3, 4, 13])
def test_mirrored_products_and_their_gradients_are_the_plain_ones(monkeypatch, rows):
    monkeypatch.setattr(module, "FEWEST_BAND_ROWS", 2)
    torch.manual_seed(0)
    support, weights = torch.randn(2, rows, 600).double(), torch.rand(2, 3, 600).double().requires_grad_()
    products, norms = module.weighted_products(support, support, weights)
    expected = torch.einsum("brc,bsc,bvc->bvrs", support, support, weights)
    assert_close((products, norms), (expected, expected.diagonal(dim1=2, dim2=3)))
    grad = torch.randn_like(expected)
    assert_close(*(torch.autograd.grad(each, weights, grad) for each in (products, expected)))
