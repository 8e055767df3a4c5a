# The start and the end of a run. A run with failures still writes its scores, tables and figures, and exits non-zero.

from knowstfm.io.storage import read_records
from knowstfm.papers.graph_priors.plan import left_out_tasks
from knowstfm.papers.planning.check import forecast, verdict
from knowstfm.pipeline.config import record_start
from knowstfm.pipeline.failures import build_from_stored, clear_runs
from knowstfm.pipeline.timers import limit_scheduler_timers


def write_what_finished():
    if PLANNED_FROM_SCORES and not config["stored"]:
        logger.warning("Writing the scores, tables and figures of what has finished.")
        if build_from_stored(PLANNED_FROM_SCORES, config):
            logger.warning(f"They are in {OUT}/, and name the cells that are missing. Run again to retry those.")


def failed_cells():
    runs = Path(OUT, "runs")
    logs = [Path(LOGS, "runs", path.relative_to(runs)).with_suffix(".log") for path in clear_runs(runs)]
    return [f"A cell failed. Its cause is in {log}." for log in logs]


def failed_check():
    """Print the verdict of `check`. Its records are then deleted, so that the next check runs its jobs again."""
    if not PLANNED_REHEARSALS:
        return []
    lines, passed = verdict(read_records(PLANNED_REHEARSALS))
    for path in PLANNED_REHEARSALS:
        Path(path).unlink(missing_ok=True)
    print("", *lines, "", sep="\n", flush=True)
    return [] if passed else [f"The check failed. Its logs are in {LOGS}/check/."]


onstart:
    limit_scheduler_timers()
    if PLANNED_REHEARSALS:
        print("", forecast(AVAILABLE, CLUSTER, ON_GPUS), "", sep="\n", flush=True)
    with explained():
        CLUSTER.check_partitions(ON_GPUS)
    record_start(config, f"{OUT}/provenance")


onsuccess:
    if faults := failed_cells():
        write_what_finished()
    faults += [line for record in PLANNED_LEFT_OUT for line in left_out_tasks(record).values()]
    if faults := faults + failed_check():
        raise WorkflowError("\n".join(faults))


onerror:
    for line in failed_cells() + failed_check():
        logger.error(line)
    write_what_finished()
