# What jobs ask for. docs/clusters.md has the amounts.

from knowstfm.papers.planning.jobs import minutes_to_ask

ON_GPUS = config["device"] != "cpu" and CLUSTER.has_gpus


# The profile gives each submission one turn, so that its jobs run one at a time, on its one GPU.
resource_scopes:
    turn="local",


def growing(amount):
    """A resource that doubles with every retry."""
    return lambda wildcards, attempt: amount * 2 ** (attempt - 1)


def resources_for(work, mem_mb, batch_size=lambda wildcards: 1):
    """The resources of a job that runs a model. `work` and `batch_size` are functions of its wildcards."""
    name, amount = ("gres", CLUSTER.gres) if CLUSTER.gres else ("gpu", 1)
    return {
        name: lambda wildcards: amount if ON_GPUS and work(wildcards).trains else None,
        "mem_mb": growing(mem_mb),
        "runtime": lambda wildcards, attempt: minutes_to_ask(
            work(wildcards), CLUSTER, ON_GPUS, attempt, batch_size(wildcards)
        ),
        "turn": 1,
        "attempt_number": lambda wildcards, attempt: attempt,
    }
