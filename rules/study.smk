# The study of a user's own cohort. `knowstfm study` writes the config section and asks for the target.

from knowstfm.study.design import Design, permutation_blocks
from knowstfm.study.folder import OUTPUTS, STAMPS, WRITTEN
from knowstfm.study.steps import StudySteps

STUDY = StudySteps(config["study"], config["linking"])
STUDY_OUT = Path(config["study"]["out"] or f"{OUT}/study")
STUDY_WORK = STUDY_OUT / "intermediate"
STUDY_GRAPH = [STUDY_WORK / "graph.npz"] if config["study"]["graph"] else []
STUDY_BLOCKS = permutation_blocks(config["study"]["permutations"], Design(**STUDY.design))
STUDY_PERMUTED = [STUDY_WORK / f"permutations-{block}.json" for block in STUDY_BLOCKS]


def stamp_of(step, block=None):
    return STUDY_OUT / STAMPS / f"{step}{f'-{block}' if block else ''}.{STUDY.fingerprint(step)}"


def every_stamp(wildcards):
    if not config["study"]["data"]:
        raise WorkflowError("The study has no data. Set study.data and its outcome, or use `knowstfm study`.")
    steps = ["cohort", *["graph"] * len(STUDY_GRAPH), "arms", "report"]
    return [*map(stamp_of, steps), *(stamp_of("permutations", block) for block in STUDY_BLOCKS)]


rule study:
    input:
        every_stamp,
        [STUDY_OUT / name for name in OUTPUTS],
    localrule: True


# Users' names travel in params, from functions: as inputs or plain params, braces in them would be wildcards.
rule study_cohort:
    output:
        STUDY_WORK / "cohort.npz",
        stamp=stamp_of("cohort"),
    log:
        STUDY_OUT / "logs/cohort.log",
    localrule: True  # may download HGNC's table and a platform's annotation
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(4000),
        runtime=growing(20),
    params:
        settings=lambda wildcards: STUDY.reading,
    script:
        "../workflow_scripts/study/study_cohort.py"


rule study_graph:
    input:
        cohort=rules.study_cohort.output[0],
    output:
        STUDY_WORK / "graph.npz",
        stamp=stamp_of("graph"),
    log:
        STUDY_OUT / "logs/graph.log",
    localrule: True  # may download PrimeKG or ask Wikidata
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(4000),
        runtime=growing(30),
    params:
        settings=lambda wildcards: STUDY.graph,
        linking=config["linking"],
    script:
        "../workflow_scripts/study/study_graph.py"


rule study_arms:
    input:
        cohort=rules.study_cohort.output[0],
        graph=STUDY_GRAPH,
    output:
        STUDY_WORK / "outcomes.npz",
        stamp=stamp_of("arms"),
    log:
        STUDY_OUT / "logs/arms.log",
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        mem_mb=growing(8000),
        runtime=growing(120),
    params:
        design=lambda wildcards: STUDY.design,
        repeats=config["study"]["repeats"],
        shuffles=config["study"]["shuffles"],
        horizon=config["study"].get("horizon"),
    script:
        "../workflow_scripts/study/study_arms.py"


rule study_permutations:
    input:
        cohort=rules.study_cohort.output[0],
        graph=STUDY_GRAPH,
        first_block=lambda wildcards: [] if wildcards.first == "1" else STUDY_PERMUTED[:1],
    output:
        STUDY_WORK / "permutations-{first}-{last}.json",
        stamp=stamp_of("permutations", "{first}-{last}"),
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
        runtime=growing(240),
    params:
        design=lambda wildcards: STUDY.design,
    script:
        "../workflow_scripts/study/study_permutations.py"


rule study_report:
    input:
        cohort=rules.study_cohort.output[0],
        graph=STUDY_GRAPH,
        outcomes=rules.study_arms.output[0],
        permutations=STUDY_PERMUTED,
    output:
        # Not the folder figures/, which Snakemake would empty, with whatever the user has put there.
        [STUDY_OUT / name for name in (*OUTPUTS, WRITTEN)],
        stamp=stamp_of("report"),
    log:
        STUDY_OUT / "logs/report.log",
    conda:
        "../envs/torch.yaml"  # the page states the version of torch that the fits used
    resources:
        mem_mb=growing(4000),
        runtime=growing(20),
    params:
        design=lambda wildcards: STUDY.design,
        sources=lambda wildcards: STUDY.sources,
        signature=config["study"].get("signature"),
        horizon=config["study"].get("horizon"),
    script:
        "../workflow_scripts/study/study_report.py"
