"""The kernels by name, since a PyTorch operator takes no function."""

from knowstfm.kernels import attention, attention_grad, gelu, norm, rotary

KERNELS = {
    "attention": attention.forward,
    "attention_grad": attention_grad.backward,
    "norm": norm.forward,
    "norm_grad": norm.backward,
    "gelu": gelu.forward,
    "gelu_grad": gelu.backward,
    "rotary": rotary.turn,
}
