"""A study's folder: which of its files are ours to replace, and which of them are up to date."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from knowstfm.io.messages import listed
from knowstfm.io.storage import checksum, read_record, write_record

CONFIG = "study.yaml"
PRODUCTS = ("report.html", "verdict.txt", "predictions.tsv", "genes.tsv", "scores.tsv", "subnetwork.graphml")
_ALWAYS_DRAWN = ("comparison", "permutation")
_OF_AN_ENDPOINT = ("roc", "precision_recall", "calibration", "confusion", "predicted", "intervals", "kaplan_meier")
PCA_FIGURES = ("pca", "pca_2", "pca_3", "pca_4")  # coloured by the outcome, and by further columns
_WHERE_THEY_APPLY = (*PCA_FIGURES, "batches", "evidence", "signature", "heat_map", "subnetwork")
FIGURES = {name: f"figures/{name}.svg" for name in (*_ALWAYS_DRAWN, *_OF_AN_ENDPOINT, *_WHERE_THEY_APPLY)}
OUTPUTS = (*PRODUCTS, *(FIGURES[name] for name in _ALWAYS_DRAWN))
PATHWAYS = "pathways.tsv"  # where the graph has some
SIGNATURE_FILES = ("signature.model", "signature.xlsx", "signature_sizes.tsv")  # with --signature
_ALL_PRODUCTS = (*PRODUCTS, PATHWAYS, *SIGNATURE_FILES, *FIGURES.values())
WRITTEN = "records/written.json"  # the checksum of each product, as the study left it

# Each step leaves a stamp, named after the fingerprint of all that its result depends on. Snakemake's own record of
# that is in .snakemake/, which a copy of the folder may lack.
STAMPS = "records/stamps"
_STEPS = ("cohort", "graph", "arms", "permutations", "report")
_INTERMEDIATE = ("cohort.npz", "graph.npz", "outcomes.npz", "permutations-*.json")


def require_own_folder(folder: Path) -> None:
    """A study replaces what it wrote itself, and neither another file of the same name nor one that was edited."""
    if folder.is_file():
        raise ValueError(f"A study in {folder} would overwrite that file. Choose another --out.")
    if not _is_our_config(folder / CONFIG):
        patterns = [CONFIG, *_ALL_PRODUCTS, WRITTEN, f"{STAMPS}/*", "logs/permutations-*.log"]
        patterns += [*(f"logs/{step}.log" for step in _STEPS), *(f"intermediate/{name}" for name in _INTERMEDIATE)]
        if taken := [path.relative_to(folder).as_posix() for pattern in patterns for path in folder.glob(pattern)]:
            raise ValueError(f"A study in {folder} would overwrite {', '.join(taken)}. Choose another --out.")
    elif (folder / WRITTEN).exists():
        written, found = read_record(folder / WRITTEN)["files"], _checksums(folder)
        if changed := [name for name in found if found[name] != written.get(name)]:
            raise ValueError(
                f"In {folder}, {listed(changed)} changed since the study wrote its report, and would be overwritten. "
                "Rename or delete them, or choose another --out."
            )


def require_evidence_elsewhere(folder: Path, evidence: list[str]) -> None:
    own = {(folder / name).resolve() for name in (".", *PRODUCTS)}
    if taken := [path for path in evidence if Path(path).resolve() in own]:
        raise ValueError(f"A study in {folder} would overwrite its evidence, {taken[0]}. Choose another --out.")


def record_products(folder: Path) -> None:
    write_record({"files": _checksums(folder)}, folder / WRITTEN)


@contextmanager
def stamped(path: str | Path) -> Iterator[None]:
    """Around a step. Its stamps for other inputs go first, and so do those of the steps that read its result."""
    path = Path(path)
    step = path.name.rpartition(".")[0]
    readers = _STEPS[_STEPS.index(step) + 1 :] if step in ("cohort", "graph") else ("report",)
    for pattern in (f"{step}.*", *(f"{reader}*" for reader in readers)):
        for outdated in path.parent.glob(pattern):
            outdated.unlink(missing_ok=True)
    yield
    path.touch()


def _checksums(folder: Path) -> dict[str, str]:
    return {name: checksum(folder / name) for name in _ALL_PRODUCTS if (folder / name).is_file()}


def _is_our_config(path: Path) -> bool:
    with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
        config = yaml.safe_load(path.read_bytes())
        return (config["name"], config["study"]["out"]) == ("study", ".") and "threads" in config
    return False
