"""Safetensors files with a JSON header. That format notices a file that is cut short, but not changed bytes."""

import hashlib
import json
from collections.abc import Callable
from os import PathLike
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from knowstfm.files import atomic_path


def digest(tensors: dict[str, Tensor]) -> bytes:
    sha256 = hashlib.sha256()
    for name in sorted(tensors):
        sha256.update(name.encode() + tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return sha256.digest()


def write_tensors(
    path: str | PathLike[str],
    tensors: dict[str, Tensor],
    key: str,
    header: dict[str, Any],
    to_json: Callable[[Any], Any] | None = None,
) -> None:
    with atomic_path(path) as scratch:
        save_file(tensors, scratch, {key: json.dumps(header | {"sha256": digest(tensors).hex()}, default=to_json)})


def read_tensors(path: str | PathLike[str], header: dict[str, Any]) -> dict[str, Tensor]:
    """The tensors, checked against the header's checksum if it has one."""
    tensors = load_file(path)
    if "sha256" in header and header["sha256"] != digest(tensors).hex():
        raise ValueError(f"{path} is damaged: its bytes differ from those that were saved. Copy or make it again.")
    return tensors
