"""A model fitted on one cohort, and its use on another."""

import json
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.expression import SCALES, gene_names
from knowstfm.cohort.features import Measurement
from knowstfm.cohort.names import squeeze
from knowstfm.cohort.options import CohortOptions, PredictOptions
from knowstfm.cohort.reading import read_unlabelled
from knowstfm.cohort.writing import prediction_table
from knowstfm.data.genes import GeneNames, name_key
from knowstfm.estimator import KnowsTFMClassifier
from knowstfm.files import atomic_path, check_version
from knowstfm.messages import listed

FORMAT_VERSION = 1
_KEY = "cohort"  # of the training summary, in the metadata of the classifier's own file


@dataclass(frozen=True)
class Training:
    """What a new cohort is matched and compared with."""

    label: str
    samples: int
    measurement: Measurement
    categorical: list[str]
    means: dict[str, float]  # of the numeric features that the model uses
    spreads: dict[str, float]


@dataclass(frozen=True)
class CohortModel:
    classifier: KnowsTFMClassifier
    training: Training

    @classmethod
    def fit(cls, cohort: Cohort, **settings: Any) -> "CohortModel":
        classifier = KnowsTFMClassifier(**settings).fit(cohort.features, cohort.labels)
        used = cohort.features[list(classifier.selected_features_)]
        numbers, categorical = used.select_dtypes(np.number), list(used.select_dtypes(object))
        summary = numbers.mean().to_dict(), numbers.std().to_dict()
        return cls(classifier, Training(cohort.label_name, len(used), cohort.measurement, categorical, *summary))

    @property
    def privacy_notice(self) -> str:
        return (
            f"The model holds the labels and values of its {self.training.samples:,} training samples, without their "
            "ids. Share it only as you would share those data."
        )

    def save(self, path: str | PathLike[str]) -> None:
        """One safetensors file, which `KnowsTFMClassifier.load` reads too."""
        header = {"format_version": FORMAT_VERSION, "notice": self.privacy_notice, **asdict(self.training)}
        with atomic_path(path) as scratch:
            self.classifier.save(scratch)
            tensors = {name: tensor.clone() for name, tensor in load_file(scratch).items()}
            save_file(tensors, scratch, _metadata(scratch) | {_KEY: json.dumps(header)})

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "CohortModel":
        try:
            header = json.loads(_metadata(path)[_KEY])
        except (SafetensorError, KeyError) as error:
            raise ValueError(
                f"{path} is not a whole model from `knowstfm fit`. The model comes before the data."
            ) from error
        check_version(path, header.pop("format_version"), FORMAT_VERSION)
        del header["notice"]
        training = Training(**header | {"measurement": Measurement(**header["measurement"])})
        return cls(KnowsTFMClassifier.load(path), training)

    def predict(self, source: CohortOptions, options: PredictOptions, notes: list[str]) -> pd.DataFrame:
        """A row per new sample. Notes that start with "Warning" put the predictions in doubt."""
        training, used = self.training, list(self.classifier.selected_features_)
        genes = training.measurement.kind == "genes"
        types = None if genes else {name: name in training.categorical for name in used}
        features, measurement = read_unlabelled(source, self.classifier.feature_names_in_, types, notes)
        matched = _matched(features, used, gene_names(source.features.hgnc) if genes else None)
        weights = pd.Series(self.classifier.feature_importances_, self.classifier.feature_names_in_)[used]
        _require_enough(matched, weights, list(features), options.max_missing, notes)
        numbers = matched[list(training.means)].astype(float)
        means, spreads = pd.Series(training.means, dtype=float), pd.Series(training.spreads, dtype=float)
        notes += _platform_changes(training.measurement, measurement) + _shift(numbers, means, spreads, options.align)
        if options.align:
            if len(numbers) < 10:
                raise ValueError(
                    f"--align needs 10 samples or more to estimate each mean, but there are {len(numbers)}."
                )
            numbers = (numbers - numbers.mean()) / numbers.std().replace(0, 1) * spreads + means
        table = pd.concat([numbers, matched[training.categorical].astype(object)], axis=1)
        probabilities = self.classifier.predict_proba(table.reindex(columns=self.classifier.feature_names_in_))
        return prediction_table(features.index, list(self.classifier.classes_), probabilities)


def _metadata(path: str | PathLike[str]) -> dict[str, str]:
    with safe_open(path, "pt") as file:
        return file.metadata() or {}


def _matched(features: pd.DataFrame, used: list[str], genes: GeneNames | None) -> pd.DataFrame:
    """The model's features by name. Its gene symbols may be older than the cohort's, or have R's dots for dashes."""

    def key(name: str) -> str:
        return squeeze(name) if genes is None else name_key(genes.resolve(name) or name).replace(".", "-")

    loose = {key(name): name for name in features}
    counterparts = [name if name in features else loose.get(key(name), name) for name in used]
    return features.reindex(columns=counterparts).set_axis(used, axis=1)


def _require_enough(
    matched: pd.DataFrame, weights: pd.Series, offered: list[str], max_missing: float, notes: list[str]
) -> None:
    """A few missing features are too many if the model leans on them."""
    gaps, count = matched.isna(), len(weights)
    lost = weights[gaps.all()].sort_values(ascending=False)
    missing = list(lost.index)
    if max(len(missing) / count, lost.sum()) > max_missing or len(missing) == count:
        raise ValueError(
            f"{len(missing):,} of the {count:,} features that the model uses are missing. That is "
            f"{len(missing) / count:.0%} of them and {lost.sum():.0%} of their importance, where --max-missing allows "
            f"{max_missing:.0%}: {listed(missing, 6)}. The new data have {listed(offered[:3])}. For other gene ids "
            "give --hgnc, for probes --platform; or fit on the features that both cohorts have."
        )
    notes.append(f"{count - len(missing):,} of the {count:,} features that the model uses were matched by name.")
    if missing:
        notes.append(f"Treated as unmeasured: {listed(missing)}.")
    if sparse := list(matched.index[gaps.mean(axis=1) > max(0.5, max_missing)]):
        notes.append(f"Warning: these samples lack most of the model's features: {listed(sparse)}.")


def _platform_changes(before: Measurement, now: Measurement) -> list[str]:
    changes = []
    if before.scale and now.scale and before.scale != now.scale:
        changes.append(
            f"Warning: the scale differs. Training had {SCALES[before.scale]}, and these are {SCALES[now.scale]}."
        )
    if before.identifiers != now.identifiers:
        changes.append(
            f"Warning: the platform may differ. Training had {before.identifiers}, and these are {now.identifiers}."
        )
    return changes


def _shift(numbers: pd.DataFrame, means: pd.Series, spreads: pd.Series, aligned: bool) -> list[str]:
    """Compare the typical feature with its training distribution."""
    deviations = ((numbers - means) / spreads.where(spreads > 0)).dropna(axis=1, how="all")
    if deviations.empty:
        return []
    # One column in other units is lost in a median, but matters in a narrow table.
    far = list(deviations.columns[deviations.median().abs() > 5])
    if 0 < len(far) <= len(means) / 2 < 50 and not aligned:
        return [
            f"Warning: a shift of scale in {listed(far)}, over 5 standard deviations from training. Check the units."
        ]
    offset, spread = deviations.mean().abs().median(), deviations.std().median()
    # A cohort of one class is rightly up to a standard deviation away, and a small one further by chance.
    if offset > 1 + 1 / np.sqrt(len(numbers)) or (len(numbers) >= 10 and not 1 / 3 < spread < 2):
        remedy = "It was removed (--align)." if aligned else "Normalise both cohorts alike, or see --align."
        ratio = f", and varies {spread:.2g} times as much" if len(numbers) > 1 else ""
        return [
            f"Warning: a shift of scale or platform. The typical feature lies {offset:.1f} training standard "
            f"deviations from its training mean{ratio}. {remedy}"
        ]
    return ["The values are in the range of the training samples."]
