"""The `knowstfm` command. Each command imports what it needs, so that help appears at once."""

import sys
import warnings
from argparse import REMAINDER, SUPPRESS, ArgumentParser
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from knowstfm import __version__
from knowstfm.cohort import options
from knowstfm.cohort.options import CohortOptions, pick
from knowstfm.pipeline.logs import skip_last_collection

if TYPE_CHECKING:
    from knowstfm.cohort.cohort import Cohort
    from knowstfm.graphs.index import GraphIndex

_DATA = "matrix or table (CSV, TSV, Excel, Parquet, GCT, GEO series matrix, AnnData), or a folder of count files"
_HORIZON = "for survival: the time at which calibration is shown (default: the middle of the follow-up)"
_SIGNATURE = "also make a linear model of N genes, with its formula and a spreadsheet"
_REASONS = 10
_DEVICE = "cpu, cuda or cuda:N (default: a GPU if one works)"


def main(arguments: list[str] | None = None) -> int:
    skip_last_collection()
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if arguments[:1] == ["run"] and arguments[1:] not in ([], ["-h"], ["--help"]):
            from knowstfm.pipeline.launch import run_workflow

            return run_workflow(arguments[1:])
        given = vars(build_parser().parse_args(["run", "--help"] if arguments == ["run"] else arguments))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *origin, **more: print(f"Warning: {message}", file=sys.stderr)
            return given.pop("command")(given)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        from knowstfm.data.retries import ServiceError

        if not isinstance(error, ValueError | OSError | ImportError | ServiceError):
            raise
        print(f"knowstfm: error: {error}", file=sys.stderr)
        return 1


def build_parser() -> ArgumentParser:
    parser = ArgumentParser("knowstfm", description="Prediction from few samples and many named features.")
    parser.add_argument("--version", action="version", version=f"knowstfm {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[dict[str, Any]], int], summary: str, usage: str) -> ArgumentParser:
        usage = f"knowstfm {name} {usage} [options]"
        added = commands.add_parser(name, help=summary, description=summary, usage=usage, argument_default=SUPPRESS)
        added.set_defaults(command=run)
        return added

    example = command("example", _example, "write simulated files to try the commands on", "DIR")
    example.add_argument("folder", metavar="DIR", help="where to write them")

    labelled = "DATA [--samples FILE] --label COLUMN [--graph FILE]"
    study = command("study", _study, "cross-validate a cohort against controls, and write a report", labelled)
    fit = command("fit", _fit, "fit a model on a whole cohort and save it", labelled)
    for learning, out in [(study, "study"), (fit, "model")]:
        learning.add_argument("data", metavar="DATA", help=_DATA)
        learning.add_argument("--out", default=out, help="where to write (default: %(default)s)")
        learning.add_argument("--model", metavar="FILE", help="a pretrained checkpoint (default: the shipped model)")
        learning.add_argument("--adaptation", choices=("auto", "none", "full", "lora", "knowstfm"), help="fine-tuning")
        learning.add_argument("--device", metavar="NAME", help=_DEVICE)
        learning.add_argument("--seed", type=int, metavar="N", help="of every random choice")
        learning.add_argument("--signature", type=int, metavar="N", help=_SIGNATURE)
        _add_options(learning, "the outcome and the sample sheet", options.LabelOptions)
        _add_options(learning, "earlier studies", options.EvidenceOptions)
        _add_options(learning, "knowledge graph", options.GraphOptions)
        _add_reading_options(learning)
        _add_options(learning, "the same, for the sample sheet", options.TableOptions, "samples_")
    for name, meaning in {
        "folds": "of the cross-validation",
        "repeats": "of the cross-validation, each with new folds",
        "shuffles": "shuffled controls to compare the graph or the evidence with",
        "permutations": "of the labels, at most; the smallest p is 1 / (N + 1)",
        "cores": "to use (default: all)",
    }.items():
        study.add_argument(f"--{name}", type=int, metavar="N", help=meaning)
    study.add_argument("--horizon", type=float, metavar="TIME", help=_HORIZON)
    study.add_argument("--profile", metavar="NAME", help="a Snakemake profile, such as slurm")
    study.add_argument("--snakemake", nargs=REMAINDER, help="hand all further arguments to Snakemake")
    fit.add_argument(
        "--class-weight",
        choices=("balanced", "none"),
        help="balanced, as in a study; or none, for probabilities at this cohort's class sizes (default: balanced)",
    )

    predict = command("predict", _predict, "apply a saved model to new samples", "MODEL DATA [--samples FILE]")
    validate = command(
        "validate", _validate, "score a saved model on an independent cohort", "MODEL DATA [--samples FILE]"
    )
    for applying, out, unused in [(predict, "predictions.tsv", "group"), (validate, "validation", "coverage")]:
        applying.add_argument("model", metavar="MODEL", help="a model or a signature written by `knowstfm fit`")
        applying.add_argument("data", metavar="DATA", help=_DATA)
        applying.add_argument("--out", default=out, help="where to write (default: %(default)s)")
        applying.add_argument("--device", metavar="NAME", default="auto", help=_DEVICE)
        _add_options(applying, "the new cohort", options.PredictOptions, without={unused})
        title = "the sample sheet (the outcome's columns default to the model's)"
        _add_options(applying, title, options.LabelOptions, without={"label_type", "covariates", unused})
        _add_reading_options(applying)
        _add_options(applying, "the same, for the sample sheet", options.TableOptions, "samples_")
    predict.add_argument("--explain", action="store_true", help="also write what moved each sample's prediction")
    predict.add_argument(
        "--reasons", type=int, metavar="N", help=f"how many features --explain names for a sample (default: {_REASONS})"
    )

    run = commands.add_parser("run", help="run Snakemake on the packaged workflow")
    run.usage = "knowstfm run [TARGET ...] [Snakemake's options]"
    run.description = "Results go to this folder. For example: knowstfm run --configfile presets/demo.yaml --cores 2"
    return parser


def _add_reading_options(parser: ArgumentParser) -> None:
    _add_options(parser, "overriding guesses about the features", options.FeatureOptions)
    _add_options(parser, "overriding guesses about the data file", options.TableOptions)


def _add_options(
    parser: ArgumentParser, title: str, kind: Any, prefix: str = "", without: Collection[str] = ()
) -> None:
    group = parser.add_argument_group(title)
    for entry in (entry for entry in fields(kind) if entry.name not in without):
        default = f" (default: {entry.default})" if entry.default else ""
        described: dict = {**entry.metadata, "help": entry.metadata["help"] + default}
        group.add_argument(f"--{prefix}{entry.name}".replace("_", "-"), **described)


def _example(given: dict[str, Any]) -> int:
    from knowstfm.data.example import write_example

    print(write_example(given["folder"]))
    return 0


def _study(given: dict[str, Any]) -> int:
    from knowstfm.study.design import usable_folds
    from knowstfm.study.folder import require_own_folder
    from knowstfm.study.launch import run_study, study_settings

    folder, cores = Path(given.pop("out")), given.pop("cores", None)
    own_arguments = given.pop("snakemake", [])
    extra = (["--profile", given.pop("profile")] if "profile" in given else []) + own_arguments
    if "shuffles" in given and not given.keys() & {"graph", "evidence"}:
        raise ValueError("--shuffles counts the controls of --graph or --evidence. Add one, or leave it out.")
    settings = study_settings(given)
    require_own_folder(folder)
    # The rules read the files again. Reading them here first shows a mistake at once, and spares an earlier report.
    cohort, _ = _read(settings)
    folds = usable_folds(cohort, settings["folds"], settings.get("horizon"))
    if settings.get("signature"):
        from knowstfm.study.signature import require_size

        require_size(cohort, settings["signature"])
    del cohort  # it may take gigabytes
    permutations = settings["permutations"]
    print(f"Running {settings['repeats']} × {folds} folds and up to {permutations} permutations.", flush=True)
    if status := run_study(settings, folder, cores, extra):
        print(
            f"knowstfm: the study stopped. Logs are in {folder / 'logs'}; the same command resumes it.", file=sys.stderr
        )
    elif not own_arguments:  # with --dry-run or --until, the verdict may be an older one
        print(f"\n{(folder / 'verdict.txt').read_text(encoding='utf-8')}\nReport: {folder / 'report.html'}")
    return status


def _fit(given: dict[str, Any]) -> int:
    from knowstfm.study.launch import study_settings

    out, class_weight = _output(given, "a fitted model", _is_model), given.pop("class_weight", None)
    settings = study_settings(given)
    signature_files = _signature_files(out, given) if "signature" in given else None
    cohort, graph = _read(settings)
    if class_weight and cohort.endpoint != "classes":
        raise ValueError("--class-weight is for a label of classes. Leave it out.")

    from knowstfm.cohort.model import build_estimator

    chosen = {key: settings[key] for key in ("model", "adaptation", "device")} | {"random_state": settings["seed"]}
    model = build_estimator(cohort, graph=graph, class_weight=None if class_weight == "none" else "balanced", **chosen)
    model.fit(cohort.model_input, cohort.y, cohort.measurement, batches=cohort.batches)
    signature = model.signature(given["signature"]) if signature_files else None
    model.save(out)
    for note in model.evidence_notes_:
        if note not in cohort.notes:
            print(note)
    print(
        f"Saved {out}. The model holds the labels and values of its {len(cohort.features):,} training samples, "
        "without their ids. Share it only as you would share those data."
    )
    if signature and signature_files:
        signature.save(signature_files[0])
        signature.to_spreadsheet(signature_files[1])
        print(f"\n{signature.formula}\n\n{signature.scale_note} {signature.reading}")
        print(
            f"Saved {signature_files[0]} for `predict` and `validate`, which holds the training samples' labels and "
            f"their values of these features, and the spreadsheet {signature_files[1]}, which holds no sample."
        )
    return 0


def _signature_files(model: Path, given: dict[str, Any]) -> tuple[Path, Path]:
    from knowstfm.estimator.signature_sheet import is_unused_spreadsheet
    from knowstfm.estimator.signature_storage import is_signature

    return (
        _replaceable(Path(f"{model}.signature"), given, "a signature", is_signature),
        _replaceable(Path(f"{model}.signature.xlsx"), given, "an unused spreadsheet", is_unused_spreadsheet),
    )


def _predict(given: dict[str, Any]) -> int:
    from knowstfm.cohort import writing

    out = _output(given, "a table of predictions", writing.is_prediction_table)
    asked, count = pick(options.PredictOptions, given), given.get("reasons", _REASONS * given.get("explain", False))
    writing.require_text_name(out)
    if "reasons" in given and (count < 1 or "explain" not in given):
        raise ValueError("--reasons takes a number from 1, and goes with --explain.")
    if count:
        _replaceable(writing.reasons_path(out), given, "a table of reasons", writing.is_reasons_table)

    from knowstfm.estimator import load_model
    from knowstfm.study.prediction import predict_files

    with _printed() as notes:
        model = load_model(given["model"], given["device"])
        table, reasons = predict_files(model, CohortOptions.from_flat(given), asked, notes, count)
    writing.write_table(table, out)
    print(f"Saved {out}: {writing.describe_predictions(table)}.")
    if reasons is not None:
        writing.write_table(reasons, writing.reasons_path(out))
        print(f"Saved {writing.reasons_path(out)}: each sample's contributions, which add up to its score.")
    return 0


def _validate(given: dict[str, Any]) -> int:
    from knowstfm.study.validation.folder import require_free

    folder, source, asked = Path(given["out"]), CohortOptions.from_flat(given), pick(options.PredictOptions, given)
    require_free(folder)

    from knowstfm.estimator import load_model
    from knowstfm.study.validation.report import write_validation
    from knowstfm.study.validation.scores import validate_files

    with _printed() as notes:
        validation = validate_files(load_model(given["model"], given["device"]), source, asked, notes)
    write_validation(folder, validation, notes, [given[key] for key in ("model", "data", "samples") if key in given])
    print(f"\n{(folder / 'verdict.txt').read_text(encoding='utf-8')}\nReport: {folder / 'report.html'}")
    return 0


@contextmanager
def _printed() -> Iterator[list[str]]:
    """Notes that are shown even if the work fails, because what was read often explains why."""
    notes: list[str] = []
    try:
        yield notes
    finally:
        print(*notes, sep="\n", end="\n" if notes else "", flush=True)


def _read(settings: dict[str, Any]) -> tuple[Cohort, GraphIndex | None]:
    from knowstfm.cohort.graph import cohort_graph, describe_match
    from knowstfm.cohort.reading import read_cohort

    if settings["model"] != "default" and not Path(settings["model"]).is_file():
        raise ValueError(f"--model {settings['model']!r} is not a file. Give a pretrained checkpoint, or 'default'.")
    pick(options.GraphOptions, settings)
    cohort = read_cohort(CohortOptions.from_flat(settings))
    print(*cohort.notes, sep="\n", flush=True)
    if cohort.evidence:
        from knowstfm.cohort.model import describe_evidence

        cohort.notes.extend(described := describe_evidence(cohort))
        print(*described, sep="\n", flush=True)
    if not settings.get("graph"):
        return cohort, None
    graph = cohort_graph(cohort, settings)
    print(describe_match(cohort, graph), flush=True)
    return cohort, graph


def _output(given: dict[str, Any], product: str, is_ours: Callable[[Path], bool]) -> Path:
    return _replaceable(Path(given.pop("out")), given, product, is_ours, "--out ")


def _replaceable(
    out: Path, given: dict[str, Any], product: str, is_ours: Callable[[Path], bool], flag: str = ""
) -> Path:
    """A command replaces an earlier product of its own, and no other file."""
    way_out = "Name another file" if flag else "Choose another --out"
    inputs = [Path(given[key]) for key in ("data", "samples", "graph", "model", "hgnc", "platform") if key in given]
    inputs += map(Path, given.get("evidence", ()))
    if out.is_dir() or (out.exists() and any(path.exists() and out.samefile(path) for path in inputs)):
        raise ValueError(f"{flag}{out} is {'a folder' if out.is_dir() else 'one of the inputs'}. {way_out}.")
    if out.exists() and not (out.is_file() and (not out.stat().st_size or is_ours(out))):
        raise ValueError(f"{flag}{out} exists, and is not {product} from knowstfm. {way_out}, or delete it.")
    return out


def _is_model(path: Path) -> bool:
    from knowstfm.estimator.storage import is_fitted_model

    return is_fitted_model(path)
