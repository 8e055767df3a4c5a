# The study of a user's own cohort. `knowstfm study` writes the config section and asks for the target.

from dataclasses import fields

from knowstfm.cohort.options import GraphOptions, qid_file
from knowstfm.pipeline.location import LIBRARY
from knowstfm.study.design import PRODUCTS, Design, permutation_blocks

STUDY = config["study"]
STUDY_OUT = Path(STUDY["out"] or f"{OUT}/study")
STUDY_WORK = STUDY_OUT / "intermediate"
STUDY_GRAPH = [STUDY_WORK / "graph.npz"] if STUDY["graph"] else []
STUDY_WEIGHTS = list(LIBRARY.glob("models/default/*.safetensors")) if STUDY["model"] == "default" else [STUDY["model"]]
DESIGN_KEYS = [field.name for field in fields(Design)]
GRAPH_KEYS = [field.name for field in fields(GraphOptions)]
READING_KEYS = [
    key for key in STUDY if key not in {*DESIGN_KEYS, *GRAPH_KEYS, "out", "repeats", "shuffles", "permutations"}
]


# Users' names travel in params, from functions: as inputs or plain params, braces in them would be wildcards.
def study_settings(*keys):
    return lambda wildcards: {key: STUDY[key] for key in sorted(keys) if key in STUDY}


def study_files(*keys):
    """Each file's size and time. Unlike an input, this also notices a file that is replaced by an older one."""

    def states(wildcards):
        if not STUDY["data"]:
            raise WorkflowError("The study has no data. Set study.data and study.label, or use `knowstfm study`.")
        paths = [qid_file(STUDY) if key == "qids" else STUDY.get(key) for key in keys]
        found = [Path(path).stat() for path in paths if path and Path(path).is_file()]
        return [(state.st_size, state.st_mtime_ns) for state in found]

    return states


rule study:
    input:
        STUDY_OUT / "report.html",
    localrule: True


rule study_cohort:
    output:
        STUDY_WORK / "cohort.npz",
    log:
        STUDY_OUT / "logs/cohort.log",
    localrule: True  # may download HGNC's table and a platform's annotation
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(4000),
        runtime=growing(20),
    params:
        code=code("study_cohort.py"),
        settings=study_settings(*READING_KEYS),
        files=study_files("data", "samples", "hgnc", "platform"),
    script:
        "../workflow_scripts/study_cohort.py"


rule study_graph:
    input:
        cohort=rules.study_cohort.output[0],
    output:
        STUDY_WORK / "graph.npz",
    log:
        STUDY_OUT / "logs/graph.log",
    localrule: True  # may download PrimeKG or ask Wikidata
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(4000),
        runtime=growing(30),
    params:
        code=code("study_graph.py"),
        settings=study_settings(*GRAPH_KEYS, "data", "hgnc"),
        files=study_files("graph", "descriptions", "qids"),
        linking=config["linking"],
    script:
        "../workflow_scripts/study_graph.py"


rule study_arms:
    input:
        cohort=rules.study_cohort.output[0],
        graph=STUDY_GRAPH,
        weights=STUDY_WEIGHTS,
    output:
        STUDY_WORK / "outcomes.npz",
    log:
        STUDY_OUT / "logs/arms.log",
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        mem_mb=growing(8000),
        runtime=growing(120),
    params:
        code=code("study_arms.py"),
        design=study_settings(*DESIGN_KEYS),
        repeats=STUDY["repeats"],
        shuffles=STUDY["shuffles"],
    script:
        "../workflow_scripts/study_arms.py"


rule study_permutations:
    input:
        cohort=rules.study_cohort.output[0],
        graph=STUDY_GRAPH,
        weights=STUDY_WEIGHTS,
    output:
        STUDY_WORK / "permutations-{first}-{last}.json",
    log:
        STUDY_OUT / "logs/permutations-{first}-{last}.log",
    wildcard_constraints:
        first=r"\d+",
        last=r"\d+",
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        mem_mb=growing(8000),
        runtime=growing(120),
    params:
        code=code("study_permutations.py"),
        design=study_settings(*DESIGN_KEYS),
    script:
        "../workflow_scripts/study_permutations.py"


rule study_report:
    input:
        cohort=rules.study_cohort.output[0],
        graph=STUDY_GRAPH,
        outcomes=rules.study_arms.output[0],
        permutations=[STUDY_WORK / f"permutations-{block}.json" for block in permutation_blocks(STUDY["permutations"])],
    output:
        [directory(STUDY_OUT / name) if name == "figures" else STUDY_OUT / name for name in PRODUCTS],
    log:
        STUDY_OUT / "logs/report.log",
    conda:
        "../envs/torch.yaml"  # the page states the version of torch that the fits used
    resources:
        mem_mb=growing(4000),
        runtime=growing(20),
    params:
        code=code("study_report.py"),
        design=study_settings(*DESIGN_KEYS),
        sources=study_settings("data", "samples", "graph"),
    script:
        "../workflow_scripts/study_report.py"
