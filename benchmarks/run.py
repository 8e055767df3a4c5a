"""The figures of docs/performance.md, as Markdown tables. All are CPU time on one thread, unless --threads is given."""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import commands
import estimators
import features
import large_files
import steps
import sweep
import torch
import whole_table
from threadpoolctl import threadpool_limits
from timing import show

SCRIPTS = ("limits", "primekg_index", "pretraining")  # each runs in a process of its own
PARTS = ("peers", "estimators", "commands", "files", "features", "steps", "sweep", "table1", *SCRIPTS)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--backbones", nargs="+", choices=steps.BACKBONES, default=steps.BACKBONES)
    parser.add_argument("--rows", nargs="+", type=int, default=[20, 50, 200])
    parser.add_argument("--samples", nargs="+", type=int, default=[100, 1000], help="of the commands' cohorts")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--threads", type=int, default=1, help="of the steps; several are timed by the wall clock")
    parser.add_argument("--compile", action="store_true", help="time steps under torch.compile: a minute more for each")
    parser.add_argument("--data-dir", type=Path, help="for table1 on real panels, laid out as docs/data.md describes")
    parser.add_argument("--panels", nargs="+", default=["simulated-0", "simulated-1"])
    parser.add_argument("--weights", type=Path, help="a nano checkpoint for table1, in place of an untrained one")
    parser.add_argument("--arms", nargs="+", default=["zero_shot", "knowstfm"], help="of table1")
    given = parser.parse_args()
    for part in given.only:
        threads = given.threads if part == "steps" else 1
        torch.set_num_threads(threads)
        threadpool_limits(threads)
        print(f"\n## {part}\n", flush=True)
        with TemporaryDirectory() as folder:
            if part == "peers":
                show(estimators.beside_peers())
            elif part == "estimators":
                show(estimators.measure(Path(folder)))
            elif part == "commands":
                show(commands.measure(Path(folder), given.samples))
            elif part == "files":
                show(large_files.measure(Path(folder)))
            elif part == "steps":
                show(steps.measure(given.backbones, given.rows, given.precision, given.compile))
            elif part == "sweep":
                show(sweep.measure(given.backbones))
            elif part == "table1":
                show(whole_table.measure(Path(folder), given.data_dir, given.panels, given.weights, given.arms))
            elif part == "features":
                show(features.measure(Path(folder)))
            else:
                subprocess.run([sys.executable, Path(__file__).with_name(f"{part}.py")], check=True)


if __name__ == "__main__":
    main()
