"""A saved model applied to the files of a new cohort."""

import pandas as pd

from knowstfm.cohort.expression import gene_names
from knowstfm.cohort.new_samples import read_new_samples
from knowstfm.cohort.options import CohortOptions, PredictOptions
from knowstfm.cohort.writing import prediction_table
from knowstfm.estimator import KnowsTFMClassifier
from knowstfm.features.matching import model_spellings
from knowstfm.features.normalisation import Measurement


def predict_files(
    model: KnowsTFMClassifier, source: CohortOptions, options: PredictOptions, notes: list[str]
) -> pd.DataFrame:
    """A row per new sample."""
    if not hasattr(model, "feature_names_in_"):
        raise ValueError("The model was fitted on columns without names, so none can be found in a file.")
    trained = model.measurement_ or Measurement("general")
    types = model.levels_
    if trained.kind == "general":  # a column that the model does not use may hold anything
        types = {name: types[name] for name in model.selected_features_}
    new = read_new_samples(source, types, trained, notes)
    features = new.features
    genes = gene_names(source.features.hgnc) if trained.kind == "genes" else None
    features = features.rename(columns=model_spellings(features.columns, types, genes))
    model.set_params(allow_shift=options.allow_shift)
    probabilities = model.predict_cohort(features, new.scale, options.max_missing, options.align, notes)
    return prediction_table(features.index, [str(name) for name in model.classes_], probabilities)
