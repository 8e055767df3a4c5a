"""A fitted estimator as one safetensors file: arrays, and a JSON header for all else."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError, safe_open
from scipy import sparse

from knowstfm.adapt.finetune import TuningReport
from knowstfm.estimator.predictors import Examples
from knowstfm.features.encoding import Encoder
from knowstfm.files import check_version
from knowstfm.models.backbone import Backbone
from knowstfm.models.checkpoint import pack_backbone, unpack_backbone
from knowstfm.models.tensor_files import read_tensors, write_tensors

FORMAT_VERSION = 1
HEADER_KEY = "knowstfm.estimator"
BACKBONE = "backbone/"


@dataclass(frozen=True)
class Learnt:
    """What a fit takes from the table, apart from any tuned weights."""

    columns: pd.Index
    classes: np.ndarray
    encoder: Encoder
    kept: np.ndarray  # positions among `columns`
    dropped: np.ndarray
    examples: Examples


def write_model(
    path: str | PathLike[str], parameters: dict[str, Any], learnt: Learnt, model: Backbone, tuning: TuningReport | None
) -> None:
    weights, backbone = pack_backbone(model)
    examples, single = learnt.examples, learnt.examples.rows.astype(np.float32)
    arrays = {
        "rows": single if np.array_equal(single, examples.rows, equal_nan=True) else examples.rows,
        "labels": examples.labels,
        "kept": learnt.kept,
        "dropped": learnt.dropped,
    }
    if examples.graph is not None:
        arrays["links"] = np.array(sparse.triu(examples.graph).nonzero(), dtype=np.int32)
    classes = learnt.classes.astype(str) if learnt.classes.dtype.kind in "mMS" else learnt.classes
    header = {
        "format_version": FORMAT_VERSION,
        "note": "This file holds the training rows and their labels.",
        "parameters": portable(parameters),
        "columns": learnt.columns.tolist(),
        "classes": {"dtype": learnt.classes.dtype.str, "values": classes.tolist()},
        "levels": list(learnt.encoder.levels.items()),
        "tuning": tuning and asdict(tuning),
        "backbone": backbone,
    }
    tensors = {name: torch.tensor(np.ascontiguousarray(array)) for name, array in arrays.items()}
    tensors |= {BACKBONE + name: weight for name, weight in weights.items()}
    write_tensors(path, tensors, HEADER_KEY, header, plain)


def read_model(path: str | PathLike[str]) -> tuple[dict[str, Any], Learnt, Backbone, TuningReport | None]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[HEADER_KEY])
    except (SafetensorError, KeyError) as error:
        raise ValueError(f"{path} is not a model that KnowsTFMClassifier.save wrote, or it is cut short.") from error
    check_version(path, header["format_version"], FORMAT_VERSION)
    tensors = read_tensors(path, header)
    weights = {name.removeprefix(BACKBONE): each for name, each in tensors.items() if name.startswith(BACKBONE)}
    model = unpack_backbone(weights, header["backbone"])
    rows, labels, kept, dropped = (tensors[name].numpy().copy() for name in ("rows", "labels", "kept", "dropped"))
    encoder, graph = Encoder(dict(header["levels"])), None
    if "links" in tensors:
        ends = tensors["links"].numpy()
        upper = sparse.csr_array((np.ones(ends.shape[1], np.float32), tuple(ends)), shape=(len(kept), len(kept)))
        graph = upper + upper.T
    examples = Examples(rows.astype(float), labels, encoder.categorical(kept), graph)
    classes = np.array(header["classes"]["values"], dtype=header["classes"]["dtype"])
    columns = pd.Index([tuple(name) if isinstance(name, list) else name for name in header["columns"]])
    parameters = header["parameters"]
    parameters |= {"model": parameters["model"] or model, "schedule": tuple(parameters["schedule"])}
    if isinstance(parameters["class_weight"], list):
        parameters["class_weight"] = dict(parameters["class_weight"])
    tuning = header["tuning"] and TuningReport(**header["tuning"])
    return parameters, Learnt(columns, classes, encoder, kept, dropped, examples), model, tuning


def portable(parameters: dict[str, Any]) -> dict[str, Any]:
    """Objects given as `model` or `graph` are left out: the file holds the weights and links that the fit took."""
    kept = {name: value for name, value in parameters.items() if name != "device"}
    for name in ("model", "graph"):
        kept[name] = fspath(kept[name]) if isinstance(kept[name], str | PathLike) else None
    if isinstance(kept["random_state"], np.random.RandomState):
        kept["random_state"] = None
    if isinstance(kept["class_weight"], Mapping):
        kept["class_weight"] = list(kept["class_weight"].items())  # JSON would make text of its keys
    return kept


def plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"Cannot save {value!r}: labels and column names must be text, numbers or booleans.")
