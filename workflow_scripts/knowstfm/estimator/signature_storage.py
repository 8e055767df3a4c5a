"""A signature as one safetensors file."""

from dataclasses import asdict
from os import PathLike

import numpy as np
import pandas as pd
import torch

from knowstfm.estimator.fitted import TrainingRows
from knowstfm.estimator.signature_formula import LinearModel, SignatureTable
from knowstfm.estimator.signature_scale import Library
from knowstfm.estimator.signature_search import Formula
from knowstfm.estimator.storage import plain
from knowstfm.features.encoding import Encoder
from knowstfm.features.normalisation import Measurement
from knowstfm.io.storage import check_version, versioned
from knowstfm.io.tensors import read_json, read_tensors, required_keys, write_tensors
from knowstfm.targets.classes import ClassTarget
from knowstfm.targets.continuous import ContinuousTarget
from knowstfm.targets.survival import SurvivalTarget

FORMAT_VERSION = 2  # counted like the estimators' files, whose checksum covers the header from version 2 on
HEADER_KEY = "knowstfm.signature"
TARGETS = {each.kind: each for each in (ClassTarget, ContinuousTarget, SurvivalTarget)}
FORMULA = "formula/"


def is_signature(path: str | PathLike[str]) -> bool:
    return read_json(path, HEADER_KEY) is not None


def write_signature(path: str | PathLike[str], model: LinearModel) -> None:
    table, usual = model.table, model.library.usual
    arrays = {FORMULA + name: each for name, each in vars(model.formula).items()}
    arrays |= {"rows": table.training.rows, "labels": table.training.labels, "rows_as_given": model.rows_as_given}
    arrays["usual_counts"] = None if usual is None else usual.to_numpy()
    header = {
        "note": "This file holds the training rows of its columns, and their labels.",
        "kind": table.target.kind,
        "target": table.target.to_header(),
        "columns": table.columns.tolist(),
        "covariates": table.covariate_names,
        "levels": list(table.encoder.levels.items()),
        "measurement": table.measurement and asdict(table.measurement),
        "seems_expression": table.seems_expression,
        "label": table.label_name,
        "label_names": model.label_names,
        "class_weight": model.class_weight,
        "is_moved": model.is_moved,
        "measured_genes": model.library.genes,
        "counted_genes": None if usual is None else usual.index.tolist(),
    }
    tensors = {name: torch.tensor(np.ascontiguousarray(each)) for name, each in arrays.items() if each is not None}
    write_tensors(path, tensors, HEADER_KEY, versioned(header, FORMAT_VERSION), plain)


def read_signature(path: str | PathLike[str]) -> LinearModel:
    if (header := read_json(path, HEADER_KEY)) is None:
        raise ValueError(f"{path} is not a whole signature: it is another file, or cut short.")
    with required_keys(path):
        check_version(path, header["format_version"], FORMAT_VERSION)
        arrays = {name: each.numpy().copy() for name, each in read_tensors(path, header).items()}
        columns, covariates = pd.Index(_names(header["columns"])), tuple(_names(header["covariates"]))
        encoder, kept = Encoder(dict(header["levels"])), np.arange(len(columns))
        table = SignatureTable(
            columns=columns,
            target=TARGETS[header["kind"]].from_header(header["target"]),
            encoder=encoder,
            kept=kept,
            dropped=kept[:0],
            training=TrainingRows(
                arrays["rows"], arrays["labels"], encoder.categorical(kept), None, columns.isin(covariates)
            ),
            measurement=header["measurement"] and Measurement.from_header(header["measurement"]),
            label_name=header["label"],
            covariate_names=covariates,
            seems_expression=header["seems_expression"],
        )
        formula = Formula(**{name.removeprefix(FORMULA): arrays[name] for name in arrays if name.startswith(FORMULA)})
        usual = pd.Series(arrays["usual_counts"], header["counted_genes"]) if "usual_counts" in arrays else None
        about = tuple(header["label_names"]), header["class_weight"], arrays.get("rows_as_given"), header["is_moved"]
        return LinearModel(table, formula, Library(header["measured_genes"], usual), *about)


def _names(stored: list) -> list:
    return [tuple(name) if isinstance(name, list) else name for name in stored]
