# Downloads. They run on the login node, since compute nodes are often offline, and `data_dir` replaces them.

from knowstfm.data.locations import HGNC_URL, PRIMEKG_CHECKSUM, PRIMEKG_URL, annotation_url
from knowstfm.papers.knowstfm.resources import panel_sources, sheet_for_linking, sheet_for_values, sheets


rule download_primekg:
    output:
        f"{DOWNLOADS}/kg/primekg-2.1.csv",
    log:
        f"{DOWNLOADS}/logs/primekg.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(500),
        runtime=growing(60),
    params:
        url=PRIMEKG_URL,
        checksum=PRIMEKG_CHECKSUM,
    script:
        "../workflow_scripts/downloads/download.py"


use rule download_primekg as download_hgnc with:
    output:
        f"{DOWNLOADS}/annotation/hgnc_complete_set.txt",
    log:
        f"{DOWNLOADS}/logs/hgnc.log",
    params:
        url=HGNC_URL,
        checksum=None,


use rule download_primekg as download_annotation with:
    output:
        f"{DOWNLOADS}/annotation/{{platform}}.annot.gz",
    log:
        f"{DOWNLOADS}/logs/annotation/{{platform}}.log",
    params:
        url=lambda wildcards: annotation_url(wildcards.platform),
        checksum=None,


use rule download_primekg as download_panel with:
    output:
        f"{DOWNLOADS}/panels/{{dataset}}.csv",
    log:
        f"{DOWNLOADS}/logs/panels/{{dataset}}.log",
    params:
        url=lambda wildcards: panel_sources()[wildcards.dataset].url,
        checksum=lambda wildcards: panel_sources()[wildcards.dataset].checksum,


use rule download_primekg as download_network with:
    output:
        f"{DOWNLOADS}/networks/{{dataset}}.bif.gz",
    log:
        f"{DOWNLOADS}/logs/networks/{{dataset}}.log",
    params:
        url=lambda wildcards: sheets()[wildcards.dataset].source["network"],
        checksum=None,


rule download_table:
    output:
        f"{DOWNLOADS}/xdomain/{{dataset}}.csv",
    log:
        f"{DOWNLOADS}/logs/xdomain/{{dataset}}.log",
    wildcard_constraints:
        dataset=one_of(name for name, sheet in sheets().items() if "supplied" not in sheet.source),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        sheet=lambda wildcards: sheet_for_values(wildcards.dataset) | {"source": sheets()[wildcards.dataset].source},
    script:
        "../workflow_scripts/downloads/fetch_table.py"


rule frontier_weights:
    """Only `fetch` asks for these: a refused download must not keep the other models' rows from being built."""
    output:
        checkpoint=f"{DOWNLOADS}/models/{{backbone}}.safetensors",
    log:
        f"{DOWNLOADS}/logs/models/{{backbone}}.log",
    localrule: True
    conda:
        "../envs/torch.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(20),
    script:
        "../workflow_scripts/downloads/frontier_weights.py"
