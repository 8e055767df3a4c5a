"""A fitted estimator as one safetensors file: arrays, and a JSON header for all else."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from knowstfm.adapt.finetune import TuningReport
from knowstfm.estimator.predictors import Examples
from knowstfm.features.encoding import Encoder
from knowstfm.features.normalisation import Measurement
from knowstfm.files import check_version
from knowstfm.models.backbone import Backbone
from knowstfm.models.checkpoint import pack_backbone, unpack_backbone
from knowstfm.models.tensor_files import read_json, read_tensors, required_keys, write_tensors

FORMAT_VERSION = 2  # the checksum of 1 left the header out, and its measurement had a header of its own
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
    measurement: Measurement | None = None  # known where a command read the table from a file
    label_name: str | None = None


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
        "levels": [(at, levels if at in learnt.kept else []) for at, levels in learnt.encoder.levels.items()],
        "measurement": learnt.measurement and asdict(learnt.measurement),
        "label": learnt.label_name,
        "tuning": tuning and asdict(tuning),
        "backbone": backbone,
    }
    tensors = {name: torch.tensor(np.ascontiguousarray(array)) for name, array in arrays.items()}
    tensors |= {BACKBONE + name: weight for name, weight in weights.items()}
    write_tensors(path, tensors, HEADER_KEY, header, plain)


def read_model(path: str | PathLike[str]) -> tuple[dict[str, Any], Learnt, Backbone, TuningReport | None]:
    if (header := read_json(path, HEADER_KEY)) is None:
        raise ValueError(
            f"{path} is not a whole model from `knowstfm fit` or `save`: it is another file, or cut short."
        )
    with required_keys(path):
        check_version(path, header["format_version"], FORMAT_VERSION)
        tensors = read_tensors(path, header)
        if header["format_version"] == 1:
            cohort = read_json(path, "cohort") or {}
            header |= {"measurement": cohort.get("measurement"), "label": cohort.get("label")}
        return _unpack(header, tensors)


def is_fitted_model(path: str | PathLike[str]) -> bool:
    return read_json(path, HEADER_KEY) is not None


def _unpack(
    header: dict[str, Any], tensors: dict[str, torch.Tensor]
) -> tuple[dict[str, Any], Learnt, Backbone, TuningReport | None]:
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
    measurement = header["measurement"] and Measurement.from_header(header["measurement"])
    learnt = Learnt(columns, classes, encoder, kept, dropped, examples, measurement, header["label"])
    return parameters, learnt, model, tuning


def portable(parameters: dict[str, Any]) -> dict[str, Any]:
    """Nothing of this machine. The file holds the weights and links that the fit took, so it needs no path."""
    kept = {name: value for name, value in parameters.items() if name != "device"}
    kept["model"] = "default" if kept["model"] == "default" else None
    kept["graph"] = Path(kept["graph"]).name if isinstance(kept["graph"], str | PathLike) else None
    if isinstance(kept["random_state"], np.random.RandomState):
        kept["random_state"] = None
    if isinstance(kept["class_weight"], Mapping):
        kept["class_weight"] = list(kept["class_weight"].items())  # JSON would make text of its keys
    return kept


def plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"Cannot save {value!r}: labels and column names must be text, numbers or booleans.")
