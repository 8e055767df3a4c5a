"""Which short jobs `snakemake check` runs, and its verdict on them."""

from collections.abc import Mapping
from typing import Any

from knowstfm.papers.graph_priors import plan
from knowstfm.papers.knowstfm.supplies import Supplies
from knowstfm.papers.planning.forecast import pretrained


def rehearsals(supplies: Supplies) -> dict[str, dict[str, Any]]:
    """Each GPU rule that the configuration uses, with one of its models for each architecture."""
    grid, config = supplies.grid, supplies.config
    study, attention = config["graph_priors"], config["attention"]

    def described(name: str) -> dict[str, Any]:
        entry = config["models"][name]
        if "weights" in entry:
            return {"weights": supplies.local(entry["weights"]) or entry["weights"]}
        recipe = config["recipes"][entry["recipe"]]
        return {"backbone": entry["backbone"], "settings": entry.get("settings", {}), "recipe": recipe}

    def by_backbone(names: list[str]) -> dict[str, Any]:
        return {config["models"][name].get("backbone", name): described(name) for name in names}

    searched = {"backbone": study["backbone"], "settings": study["settings"]}
    rules = {
        "pretrain": by_backbone(list(pretrained(grid))),
        "run_arm": by_backbone([name for name in grid.models() if supplies.has_model(name)]),
        "attention_maps": by_backbone([attention["model"]] * supplies.has_dataset(attention["dataset"])),
    }
    if "graph_priors" in config["build"]:
        final = plan.final_recipe(study, study["priors"][0], 0, 0)
        rules["pretrain_trial"] = {study["backbone"]: searched | {"recipe": plan.trial_recipe(study)}}
        rules["pretrain_fold"] = {study["backbone"]: searched | {"recipe": final}}
    return {rule: models for rule, models in rules.items() if models}


def verdict(records: Mapping[str, Any]) -> tuple[list[str], bool]:
    """A line for each rule's record, and whether all agree with the CPU."""
    lines, passed = ["Short jobs, against the CPU in float32"], True
    for rule, record in records.items():
        if record is None or "error" in record:
            lines.append(f"  {rule}: FAILED. {record['error'] if record else 'Its job did not finish.'}")
            passed = False
            continue
        differences = record["differences"]
        beyond = [f"{name} by {size:.2g}" for name, size in differences.items() if not size <= record["tolerance"]]
        result = f"DIFFERS: {'; '.join(beyond)}" if beyond else f"agrees within {max(differences.values()):.1g}"
        lines.append(f"  {rule}: ran on {record['device']}, and {result}.")
        passed = passed and not beyond
    if all(record and record.get("device") == "cpu" for record in records.values()):
        lines.append("  No job had a GPU, so none was tested.")
    return lines, passed
