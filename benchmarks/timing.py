"""CPU seconds of a call, a command or a run of the workflow."""

import os
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import yaml

KNOWSTFM = str(Path(sys.executable).with_name("knowstfm"))


def show(rows: Iterable[dict]) -> None:
    for index, row in enumerate(rows):
        if index == 0:
            print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        print("| " + " | ".join(map(str, row.values())) + " |", flush=True)


def seconds(work: Callable[[], Any]) -> float:
    """In this process and in those that it waited for."""

    def clock() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = clock()
    work()
    return float(f"{clock() - start:.3g}")


def command(folder: Path, *arguments: str, cap: int | None = None) -> tuple[float, float]:
    """CPU seconds of a command and its jobs, and the peak gigabytes of the largest. `cap` is in bytes of addresses."""
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    limit = None if cap is None else partial(resource.setrlimit, resource.RLIMIT_AS, (cap, cap))
    with (folder / "log.txt").open("w") as log:
        process = subprocess.Popen(arguments, cwd=folder, env=one_thread, stdout=log, stderr=log, preexec_fn=limit)
        _, process.returncode, used = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError((folder / "log.txt").read_text()[-3000:])
    return float(f"{used.ru_utime + used.ru_stime:.3g}"), used.ru_maxrss / 2**20


def apart(work: Callable[..., None], *arguments: Any) -> None:
    """In another process, because a command's peak memory is never reported as less than that of this one."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(work, *arguments).result()


def cost(folder: Path, line: str, cap: int | None = None) -> str:
    """Of `knowstfm LINE`, as a table's cell."""
    return "{:.0f} s, {:.1f} GB".format(*command(folder, KNOWSTFM, *line.split(), "--hgnc", "none", cap=cap))


def snakemake(folder: Path, preset: dict, *arguments: str) -> float:
    (folder / "preset.yaml").write_text(yaml.safe_dump(preset))
    return command(folder, KNOWSTFM, "run", *arguments, "--cores", "1", "--configfile", "preset.yaml")[0]


def usual_and_tenfold(folder: Path, one_size: Callable[[Path, int], dict[str, Any]]) -> Iterator[dict]:
    """Rows of a table, from a function that gives each feature's figure at a scale."""
    sizes = []
    for scale in 1, 10:
        (folder / str(scale)).mkdir()
        with warnings.catch_warnings(action="ignore"):
            sizes.append(one_size(folder / str(scale), scale))
    for feature, usual in sizes[0].items():
        yield {"feature": feature, "usual": usual, "ten times": sizes[1].get(feature, "")}
