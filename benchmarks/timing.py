"""CPU seconds of a call, a command or a run of the workflow."""

import os
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import yaml

KNOWSTFM = str(Path(sys.executable).with_name("knowstfm"))


def seconds(work: Callable[[], Any]) -> float:
    """In this process and in those that it waited for."""

    def clock() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = clock()
    work()
    return float(f"{clock() - start:.3g}")


def command(folder: Path, *arguments: str) -> float:
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    run = partial(subprocess.run, cwd=folder, env=one_thread, check=True, stdout=subprocess.DEVNULL)
    with (folder / "log.txt").open("w") as log:
        try:
            return seconds(lambda: run(arguments, stderr=log))
        except subprocess.CalledProcessError as error:
            raise RuntimeError((folder / "log.txt").read_text()[-3000:]) from error


def snakemake(folder: Path, preset: dict, *arguments: str) -> float:
    (folder / "preset.yaml").write_text(yaml.safe_dump(preset))
    return command(folder, KNOWSTFM, "run", *arguments, "--cores", "1", "--configfile", "preset.yaml")


def usual_and_tenfold(folder: Path, one_size: Callable[[Path, int], dict[str, Any]]) -> Iterator[dict]:
    """Rows of a table, from a function that gives each feature's figure at a scale."""
    sizes = []
    for scale in 1, 10:
        (folder / str(scale)).mkdir()
        with warnings.catch_warnings(action="ignore"):
            sizes.append(one_size(folder / str(scale), scale))
    for feature, usual in sizes[0].items():
        yield {"feature": feature, "usual": usual, "ten times": sizes[1].get(feature, "")}
