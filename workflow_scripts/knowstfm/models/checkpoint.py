"""A backbone as one safetensors file: its weights, and a JSON header with its architecture and settings."""

from dataclasses import asdict
from os import PathLike
from typing import Any

import torch
from torch import Tensor

from knowstfm.io.storage import check_version
from knowstfm.io.tensors import read_json, read_tensors, required_keys, write_tensors
from knowstfm.models.backbone import Backbone
from knowstfm.models.catalog import build_architecture

FORMAT_VERSION = 2  # the checksum of 1 left the header out, and its KernelNet was smaller
HEADER_KEY = "knowstfm.backbone"


def pack_backbone(model: Backbone) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Tensors and a JSON-able header. A tuned model packs alike: LoRA is merged, and slots are in its state."""
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in model.state_dict().items()}
    header = {
        "format_version": FORMAT_VERSION,
        "architecture": type(model).__name__,
        "settings": asdict(model.settings),
    }
    return tensors, header


def unpack_backbone(tensors: dict[str, Tensor], header: dict[str, Any]) -> Backbone:
    """The packed model, on the CPU."""
    check_version("This model", header["format_version"], FORMAT_VERSION)
    is_first_kernelnet = header["architecture"] == "KernelNet" and header["format_version"] == 1
    settings = header["settings"] | ({"one_cohort_only": True} if is_first_kernelnet else {})
    with torch.random.fork_rng(devices=[]):  # loading must not move the caller's random numbers
        torch.default_generator.manual_seed(0)  # for the layers that an older file lacks
        model = build_architecture(header["architecture"], settings)
    if is_first_kernelnet:
        from knowstfm.models.kernelnet.growth import grown

        tensors = grown(tensors, model.state_dict())
    model.load_state_dict(tensors)
    return model.eval()


def save_backbone(model: Backbone, path: str | PathLike[str], metadata: dict[str, Any] | None = None) -> None:
    """`metadata` is any JSON that says where the weights came from; `read_header` returns it under that key."""
    tensors, header = pack_backbone(model)
    write_tensors(path, tensors, HEADER_KEY, header | {"metadata": metadata or {}})


def read_header(path: str | PathLike[str]) -> dict[str, Any]:
    if (header := read_json(path, HEADER_KEY)) is None:
        raise ValueError(
            f"{path} is not a knowstfm checkpoint, or is cut short. Give a file that pretraining wrote; "
            "a fitted estimator is read by KnowsTFMClassifier.load."
        )
    return header


def load_backbone(path: str | PathLike[str]) -> Backbone:
    header = read_header(path)
    with required_keys(path):
        check_version(path, header["format_version"], FORMAT_VERSION)
        return unpack_backbone(read_tensors(path, header), header)
