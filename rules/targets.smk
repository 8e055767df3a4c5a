# `table1` to `table31` and `figure2` to `figure6`, numbered as in the KnowsTFM paper; and all that `fetch` gets.

WHOLE_TARGETS = ("tables", "figures", "scores", "fetch", "graph_priors", "default_model", "check", "study")


def requested(*items):
    """Their files, and what those are made from: a table that came with the checkout must not count as finished."""

    def files():
        for item in items:
            yield from expand((rules.paper_figure if item in FIGURES else rules.paper_table).output, item=item)
            yield from expand(rules.collect_scores.output.scores, part=parts_behind(item, GRID))
            for kind, name in unless_stored(facts_behind(item, GRID)):
                yield from graph_files(name).values() if kind == "graphs" else []

    return lambda wildcards: list(dict.fromkeys(files()))


for item in [*TABLES, *EXTRA_TABLES, *FIGURES]:

    rule:
        name:
            item
        input:
            requested(item),
        localrule: True


def everything_fetched(wildcards):
    """After these, no job of this configuration needs the network."""
    tables = [*GRID.datasets("general"), *GRID.datasets("networks")]
    links = [path for name in tables for key, path in graph_files(name).items() if key != "dag"]
    return AVAILABLE.sources() + links + AVAILABLE.frontier_weights()


def known_targets(names):
    with explained():
        require_known("build", names, [*WHOLE_TARGETS, *TABLES, *EXTRA_TABLES, *FIGURES])
    return names
