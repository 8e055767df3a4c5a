"""Writing a validation's report: one offline page, with its tables and figures beside it."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from knowstfm.cohort.writing import write_table
from knowstfm.study.design import BASELINE_FEATURES
from knowstfm.study.figures.scores import comparison
from knowstfm.study.figures.style import styled
from knowstfm.study.page import embed, render
from knowstfm.study.tables import score_table
from knowstfm.study.validation.folder import staged
from knowstfm.study.validation.questions import answer_questions, class_shares
from knowstfm.study.validation.rivals import FEWEST_TO_RANK
from knowstfm.study.validation.scores import Validation

_PACKAGES = ("knowstfm", "torch", "scikit-learn", "numpy", "pandas")


def write_validation(folder: Path, validation: Validation, notes: list[str], sources: Sequence[str]) -> None:
    """`sources` are the user's files. The page is made to be passed on, so it names them without their folders."""
    endpoint, answers = validation.endpoint, answer_questions(validation)
    predictions = endpoint.table(validation.ids, validation.forecasts)
    if any(validation.batches):
        predictions["batch"] = validation.batches
    with staged(folder) as scratch, styled():
        write_table(predictions, scratch / "predictions.tsv")
        write_table(score_table(validation.verdict, None), scratch / "scores.tsv")
        plots = endpoint.plots(validation.forecasts[None])
        if not validation.has_contrast:
            plots = {"confusion": plots["confusion"]}
        figures = {name: plot.figure for name, plot in plots.items()}
        if validation.has_contrast:
            figures["comparison"] = comparison(list(validation.rows.values()), endpoint.metric, validation.chance)
        page = render(
            "validation/report.html.jinja",
            answers=answers,
            baseline_features=BASELINE_FEATURES,
            class_shares=class_shares(validation),
            endpoint=endpoint,
            fewest_to_rank=FEWEST_TO_RANK,
            groups=len(set(validation.groups)),
            notes=[note for note in notes if note not in validation.adaptation],
            pictures={name: embed(figure, scratch / f"figures/{name}.svg") for name, figure in figures.items()},
            plots=plots,
            sources=[Path(source).name for source in sources],
            validation=validation,
            versions={package: version(package) for package in _PACKAGES},
        )
        words = "\n".join(f"{answer.question} {answer.headline}\n  {answer.detail}\n" for answer in answers)
        for name, text in {"verdict.txt": words, "report.html": page}.items():
            (scratch / name).write_text(text, encoding="utf-8")
