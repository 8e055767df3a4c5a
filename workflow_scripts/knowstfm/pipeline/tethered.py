"""Running a Python module in a process that stops, with all that it started, when its parent ends in any way."""

import os
import runpy
import signal
import subprocess
import sys
import time
from contextlib import suppress
from threading import Thread, current_thread, main_thread

import psutil

_GRACE_SECONDS = 30  # for Snakemake to cancel a cluster's jobs
_INTERRUPT_SECONDS = 10


def run_tethered(module: str, arguments: list[str], environment: dict[str, str]) -> int:
    """The exit status. The child watches a pipe that closes with this process, even under SIGKILL."""
    watched, held = os.pipe()
    command = [sys.executable, "-m", __name__, str(watched), module, *arguments]
    with os.fdopen(held, "wb") as tether, subprocess.Popen(command, env=environment, pass_fds=[watched]) as child:
        os.close(watched)
        # Waiting for the child keeps our locks held until it has really stopped.
        handled = [signal.SIGTERM] if current_thread() is main_thread() else []
        before = {number: signal.signal(number, lambda *_: tether.close()) for number in handled}
        try:
            return child.wait() or 143 * tether.closed
        except KeyboardInterrupt:
            with suppress(subprocess.TimeoutExpired):  # from a terminal, the child was interrupted too
                return child.wait(_INTERRUPT_SECONDS) or 130
            tether.close()
            return child.wait() or 130
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _stop_when_closed(watched: int) -> None:
    os.read(watched, 1)
    this = psutil.Process()
    jobs = this.children(recursive=True)
    this.send_signal(signal.SIGINT)  # under SIGTERM, Snakemake would let its running jobs finish
    for job in jobs:
        with suppress(psutil.Error):
            job.terminate()
    time.sleep(_GRACE_SECONDS)
    for process in [*this.children(recursive=True), this]:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    _, descriptor, module, *arguments = sys.argv
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    Thread(target=_stop_when_closed, args=[int(descriptor)], daemon=True).start()
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
