# `table1` to `table31` and `figure2` to `figure6`, numbered as in the KnowsTFM paper; and all that `fetch` gets.

for item in [*TABLES, *FIGURES]:

    rule:
        name:
            item
        input:
            expand((rules.paper_table if item in TABLES else rules.paper_figure).output, item=item),
        localrule: True


def everything_fetched(wildcards):
    """After these, no job of this configuration needs the network."""
    files = [path for name in REAL_PANELS for path in panel_files(name).values()]
    files += [PRIMEKG, HGNC] if config["panels"]["graph"] == "primekg" else []
    for name in [*GRID.datasets("general"), *GRID.datasets("networks")]:
        files += [table_file(name)] if SUPPLIES.has_dataset(name) else []
        files += [path for key, path in graph_files(name).items() if key != "dag"]
    return files + SUPPLIES.frontier_weights()


def known_targets(names):
    try:
        require_known("build", names, [rule.name for rule in workflow.rules if not rule.output])
    except ConfigError as error:
        raise WorkflowError(str(error)) from None
    return names
