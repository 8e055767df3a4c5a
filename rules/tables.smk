# Scores, tables and figures. With `stored`, nothing upstream of `collect_scores` is planned.

from knowstfm.papers.knowstfm.outputs import EXTRA_TABLES, FIGURES, TABLES, facts_behind, layout, parts_behind

SCORES = f"{OUT}/scores.parquet"
WHOLE_PARTS = [part for track in TRACKS for part in GRID.parts(track)]
PARTS = {str(part): part for part in [*WHOLE_PARTS, *(part for item in TABLES for part in parts_behind(item, GRID))]}
PLANNED_FROM_SCORES = set()  # filled while planning: what to write from the finished runs, should others fail


def runs_of(wildcards):
    if config["stored"]:
        return []
    PLANNED_FROM_SCORES.add(f"{OUT}/parts/{wildcards.part}.parquet")
    announce(AVAILABLE.notices([PARTS[wildcards.part]]))
    return [RUN.format(**cell._asdict()) for cell in AVAILABLE.cells(PARTS[wildcards.part])]


def scores_of(wildcards):
    name = "figures/{}.png" if wildcards.item in FIGURES else "tables/{}.md"
    PLANNED_FROM_SCORES.add(f"{OUT}/{name.format(wildcards.item)}")
    return expand(rules.collect_scores.output.scores, part=parts_behind(wildcards.item, GRID))


def facts_of(wildcards):
    return [f"{OUT}/facts/{kind}/{name}.json" for kind, name in facts_behind(wildcards.item, GRID)]


def facts_to_make(wildcards):
    named = dict(zip(facts_of(wildcards), facts_behind(wildcards.item, GRID)))
    lacking = {
        path: name
        for path, (kind, name) in named.items()
        if kind in ("datasets", "attention") and not AVAILABLE.has_dataset(name)
    }
    announce(AVAILABLE.remedies(unless_stored(lacking.values()), [], []))
    return unless_stored([path for path in named if path not in lacking])


rule collect_scores:
    input:
        runs_of,
    output:
        scores=f"{OUT}/parts/{{part}}.parquet",
    log:
        f"{LOGS}/collect_scores/{{part}}.log",
    wildcard_constraints:
        part=one_of(PARTS),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        part=lambda wildcards: list(PARTS[wildcards.part]),
        runs=lambda wildcards: RUN,
        store=SCORES,
        code=code("tables/collect_scores.py"),
    script:
        "../workflow_scripts/tables/collect_scores.py"


rule merge_scores:
    input:
        parts=expand(rules.collect_scores.output.scores, part=map(str, WHOLE_PARTS)),
    output:
        scores=update(SCORES),
    log:
        f"{LOGS}/merge_scores.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    script:
        "../workflow_scripts/tables/merge_scores.py"


rule paper_table:
    input:
        scores=scores_of,
        facts=facts_to_make,
    output:
        report(f"{OUT}/tables/{{item}}.md", category="Tables"),
        f"{OUT}/tables/{{item}}.csv",
        f"{OUT}/tables/{{item}}.tex",
    log:
        f"{LOGS}/tables/{{item}}.log",
    wildcard_constraints:
        item=one_of(TABLES + EXTRA_TABLES),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        facts=facts_of,
        layout=lambda wildcards: layout(wildcards.item, GRID),
        code=code("tables/paper_table.py"),
    script:
        "../workflow_scripts/tables/paper_table.py"


rule paper_figure:
    input:
        scores=scores_of,
        facts=facts_to_make,
    output:
        report(f"{OUT}/figures/{{item}}.png", category="Figures"),
        f"{OUT}/figures/{{item}}.pdf",
    log:
        f"{LOGS}/figures/{{item}}.log",
    wildcard_constraints:
        item=one_of(FIGURES),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        facts=facts_of,
        layout=lambda wildcards: layout(wildcards.item, GRID),
        code=code("tables/paper_figure.py"),
    script:
        "../workflow_scripts/tables/paper_figure.py"
