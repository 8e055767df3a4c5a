"""A fitted estimator as one safetensors file: arrays, and a JSON header for all else."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from knowstfm.adapt.finetune import TuningReport
from knowstfm.estimator.columns import looks_like_expression
from knowstfm.estimator.fitted import Batches, CohortFit, FittedTable, TrainingRows
from knowstfm.features.batches import BatchOffsets
from knowstfm.features.encoding import Encoder
from knowstfm.features.normalisation import Measurement
from knowstfm.features.platforms import Alignment
from knowstfm.io.storage import check_version
from knowstfm.io.tensors import read_json, read_tensors, required_keys, write_tensors
from knowstfm.models.backbone import Backbone
from knowstfm.models.checkpoint import pack_backbone, unpack_backbone
from knowstfm.targets.base import Target

FORMAT_VERSION = 2  # the checksum of 1 left the header out, and its measurement had a header of its own
HEADER_KEY = "knowstfm.estimator"
BACKBONE = "backbone/"


def write_model(
    path: str | PathLike[str],
    parameters: dict[str, Any],
    fitted: FittedTable,
    model: Backbone,
    tuning: TuningReport | None,
) -> None:
    weights, backbone = pack_backbone(model)
    training = fitted.training
    is_single = all(np.array_equal(row.astype(np.float32), row, equal_nan=True) for row in training.rows)
    arrays = {
        "rows": training.rows.astype(np.float32) if is_single else training.rows,
        "labels": training.labels,
        "kept": fitted.kept,
        "dropped": fitted.dropped,
    }
    if training.graph is not None:
        arrays["links"] = np.array(sparse.triu(training.graph).nonzero(), dtype=np.int32)
    if training.evidence is not None:
        arrays["evidence"] = training.evidence
    arrays |= _cohort_arrays(fitted)
    header = {
        "format_version": FORMAT_VERSION,
        "note": "This file holds the training rows and their labels.",
        "parameters": portable(parameters),
        "columns": fitted.columns.tolist(),
        "covariates": fitted.covariate_names,
        "evidence_notes": fitted.evidence_notes,
        "seems_expression": fitted.seems_expression,
        "cohort": fitted.cohort and {"counts": fitted.cohort.counts},
        "kind": fitted.target.kind,
        "target": fitted.target.to_header(),
        "levels": [(at, levels if at in fitted.kept else []) for at, levels in fitted.encoder.levels.items()],
        "measurement": fitted.measurement and asdict(fitted.measurement),
        "label": fitted.label_name,
        "tuning": tuning and asdict(tuning),
        "backbone": backbone,
    }
    tensors = {name: torch.from_numpy(np.require(array, requirements=("C", "W"))) for name, array in arrays.items()}
    tensors |= {BACKBONE + name: weight for name, weight in weights.items()}
    write_tensors(path, tensors, HEADER_KEY, header, plain)


def read_model(
    path: str | PathLike[str], kind: type[Target]
) -> tuple[dict[str, Any], FittedTable, Backbone, TuningReport | None]:
    if (header := read_json(path, HEADER_KEY)) is None:
        raise ValueError(
            f"{path} is not a whole model from `knowstfm fit` or `save`: it is another file, or cut short."
        )
    with required_keys(path):
        check_version(path, header["format_version"], FORMAT_VERSION)
        tensors = read_tensors(path, header)
        if header["format_version"] == 1:
            cohort = read_json(path, "cohort") or {}
            header |= {
                "target": header["classes"],
                "measurement": cohort.get("measurement"),
                "label": cohort.get("label"),
            }
        if (stored := stored_kind(path)) != kind.kind:
            raise ValueError(
                f"{path} holds a model of the kind {stored!r}, not {kind.kind!r}. `knowstfm.load_model` opens any kind."
            )
        return _unpack(header, tensors, kind)


def stored_kind(path: str | PathLike[str]) -> str:
    """The `Target.kind` of a saved model. The first format held classifiers alone."""
    return (read_json(path, HEADER_KEY) or {}).get("kind", "classes")


def is_fitted_model(path: str | PathLike[str]) -> bool:
    return read_json(path, HEADER_KEY) is not None


def _unpack(
    header: dict[str, Any], tensors: dict[str, torch.Tensor], kind: type[Target]
) -> tuple[dict[str, Any], FittedTable, Backbone, TuningReport | None]:
    weights = {name.removeprefix(BACKBONE): each for name, each in tensors.items() if name.startswith(BACKBONE)}
    model = unpack_backbone(weights, header["backbone"])
    rows, labels, kept, dropped = (tensors[name].numpy().copy() for name in ("rows", "labels", "kept", "dropped"))
    encoder, graph = Encoder(dict(header["levels"])), None
    if "links" in tensors:
        ends = tensors["links"].numpy()
        upper = sparse.csr_array((np.ones(ends.shape[1], np.float32), tuple(ends)), shape=(len(kept), len(kept)))
        graph = upper + upper.T
    target = kind.from_header(header["target"])
    columns, covariates = pd.Index(_names(header["columns"])), tuple(_names(header.get("covariates", [])))
    evidence = tensors["evidence"].numpy().copy() if "evidence" in tensors else None
    are_covariates = columns[kept].isin(covariates)
    training = TrainingRows(rows.astype(float), labels, encoder.categorical(kept), graph, are_covariates, evidence)
    parameters = header["parameters"]
    parameters |= {"model": parameters["model"] or model, "schedule": tuple(parameters["schedule"])}
    parameters["covariates"] = list(covariates) or None
    if isinstance(parameters.get("class_weight"), list):
        parameters["class_weight"] = dict(parameters["class_weight"])
    tuning = header["tuning"] and TuningReport(**header["tuning"])
    measurement = header["measurement"] and Measurement.from_header(header["measurement"])
    notes = tuple(header.get("evidence_notes", ()))
    about = measurement, header["label"], covariates, header.get("seems_expression", False), notes
    fitted = FittedTable(columns, target, encoder, kept, dropped, training, *about, *_read_cohorts(header, tensors))
    if "seems_expression" not in header and measurement is None:
        numeric = np.flatnonzero(~training.categorical)
        fitted = replace(fitted, seems_expression=looks_like_expression(pd.DataFrame(rows), Encoder({}), numeric))
    return parameters, fitted, model, tuning


def _cohort_arrays(fitted: FittedTable) -> dict[str, np.ndarray]:
    """The training batches' offsets, and what `for_cohort` learnt."""
    sections: dict[str, dict[str, Any]] = {}
    if fitted.batches is not None:
        sections |= {"batches": {"codes": fitted.batches.codes}, "offsets": vars(fitted.batches.offsets)}
    if (cohort := fitted.cohort) is not None and cohort.alignment is not None:
        sections |= {"alignment": vars(cohort.alignment)}
        sections |= {"cohort": {"replication": cohort.replication, "shares": cohort.shares}}
    return {
        f"{title}/{name}": each for title, part in sections.items() for name, each in part.items() if each is not None
    }


def _read_cohorts(header: dict[str, Any], tensors: dict[str, torch.Tensor]) -> tuple[Batches | None, CohortFit | None]:
    def section(title: str) -> dict[str, Any]:
        named = {name.partition("/"): each for name, each in tensors.items()}
        return {name: each.numpy().copy() for (start, _, name), each in named.items() if start == title}

    batches = Batches(**section("batches"), offsets=BatchOffsets(**section("offsets"))) if section("batches") else None
    alignment = Alignment(**section("alignment")) if section("alignment") else None
    return batches, header.get("cohort") and CohortFit(**header["cohort"], alignment=alignment, **section("cohort"))


def _names(stored: list[Any]) -> list[Any]:
    return [tuple(name) if isinstance(name, list) else name for name in stored]


def portable(parameters: dict[str, Any]) -> dict[str, Any]:
    """Nothing of this machine. The file holds the weights, links and evidence of the fit, so it needs no path."""
    kept = {name: value for name, value in parameters.items() if name not in ("device", "covariates")}
    kept["model"] = "default" if kept["model"] == "default" else None
    kept["graph"], kept["evidence"] = _file_names(kept["graph"]), _file_names(kept["evidence"])
    if isinstance(kept["random_state"], np.random.RandomState):
        kept["random_state"] = None
    if isinstance(kept.get("class_weight"), Mapping):
        kept["class_weight"] = list(kept["class_weight"].items())  # JSON would make text of its keys
    return kept


def _file_names(given: Any) -> str | list[str] | None:
    """Of a path or a list of paths, and None for anything else."""
    if isinstance(given, list | tuple) and all(isinstance(each, str | PathLike) for each in given):
        return [Path(each).name for each in given]
    return Path(given).name if isinstance(given, str | PathLike) else None


def plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"Cannot save {value!r}: labels and column names must be text, numbers or booleans.")
