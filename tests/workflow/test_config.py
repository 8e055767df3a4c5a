import re
import tomllib
from functools import reduce
from operator import getitem

import pytest
import yaml
from knowstfm.papers.knowstfm.availability import Availability
from knowstfm.papers.knowstfm.grid import Cell, Grid, Part
from knowstfm.papers.planning.jobs import arm_entry
from knowstfm.pipeline.config import ConfigError, validate
from knowstfm.pipeline.location import WORKFLOW


def mappings(node, path=()):
    if isinstance(node, dict):
        yield path
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield from mappings(child, (*path, key))


@pytest.mark.parametrize("preset", [None, "demo", "laptop"])
def test_the_shipped_configurations_are_valid(configure, preset):
    config = configure(preset)
    validate(config)
    assert Grid(config).cells(Grid(config).parts("panels")[0])


def test_an_unknown_key_is_named_at_every_level(configure):
    config = configure()
    paths = [path for path in mappings(config) if "settings" not in path]  # a backbone checks its own
    for number, path in enumerate(paths):
        reduce(getitem, path, config)[f"stray{number}x"] = "text"
    with pytest.raises(ConfigError) as error:
        validate(config)
    assert [path for number, path in enumerate(paths) if f"stray{number}x" not in str(error.value)] == []


def test_a_misspelt_key_gets_a_suggestion(configure):
    with pytest.raises(ConfigError, match=r"'tuning.max_step'. Did you mean 'max_steps'"):
        validate(configure(tuning={"max_step": 5}))


def test_a_backbones_settings_typed_as_text_are_read(configure):
    validate(config := configure(graph_priors={"settings": {"width": "16", "pre_norm": "False"}}))
    assert config["graph_priors"]["settings"] == {"width": 16, "pre_norm": False}


def test_values_typed_as_text_are_read(configure):
    config = configure(
        stored="true", compile="False", precision="bfloat16", seeds=["4"], arms={"lora": {"learning_rate": "1e-3"}}
    )
    validate(config)
    assert (config["stored"], config["compile"], config["seeds"]) == (True, False, [4])
    assert config["arms"]["lora"]["learning_rate"] == 0.001


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"panels": {"arms": ["lorra"]}}, "Did you mean 'lora'"),
        ({"general": {"datasets": ["glas"]}}, "Did you mean 'glass'"),
        ({"models": {"mine": {"backbone": "nanotabicl-small", "prior": "nope", "recipe": "paper"}}}, "'nope'"),
        ({"panels": {"arms": ["wikidata_union"]}}, "wikidata_union.graph, in the track panels"),
        ({"arms": {"lora": {"adaptation": "knowstfm"}}}, "lora needs a `graph`"),
        ({"panels": {"exceptions": [{"seeds": [9]}]}}, r"seeds \[9\]"),
        ({"data_dir": "no/such/folder"}, "no folder"),
        ({"arms": {"knowstfm": {"graph": "primkg"}}}, "Did you mean 'primekg'"),
        ({"arms": {"knowstfm": {"graph": "absent.tsv"}}}, "'absent.tsv', but there is no such file"),
        ({"comparisons": {"lorra": ["full"]}}, "comparisons names 'lorra'"),
        ({"comparisons": {"lora": ["baselin"]}}, "Did you mean 'baseline'"),
        ({"comparisons": {"lora": ["lora"]}}, "itself"),
    ],
)
def test_a_reference_to_nothing_is_refused(configure, override, message):
    with pytest.raises(ConfigError, match=message):
        Availability(Grid(configure(**override)))


def test_untuned_graph_arms_are_only_for_models_that_read_graphs(configure):
    cells = Grid(configure()).cells(Part("panels", "top50_rnd50"))
    assert {cell.model for cell in cells if cell.arm == "zero_shot_graph"} == {"default"}
    assert len({cell.dataset for cell in cells}) == 42


def test_a_setting_reaches_only_the_arms_that_use_it(configure):
    def entries(**tuning):
        available = Availability(Grid(configure(tuning=tuning)))
        arms = ("zero_shot", "full", "lora", "knowstfm")
        return {arm: arm_entry(available, Cell("glass", "all", "default", arm)) for arm in arms}

    def changed(**tuning):
        return [arm for arm, entry in entries(**tuning).items() if entry != entries()[arm]]

    assert changed(rank=4) == ["lora", "knowstfm"]
    assert changed(schedule=["soft"]) == ["knowstfm"]
    assert changed(max_steps=7) == ["full", "lora", "knowstfm"]


def test_an_exception_sets_the_tuning_of_its_own_cells_alone(configure):
    config = configure(general={"exceptions": [{"models": ["default"], "tuning": {"max_steps": 7}}]})
    validate(config)
    grid, cells = Grid(config), [("general", "default"), ("general", "tabicl-v2"), ("panels", "default")]
    assert [grid.settings(*cell, "lora")["max_steps"] for cell in cells] == [7, 500, 500]
    assert grid.seeds("general", "all", "default", "lora") == [0, 1, 2]


def test_without_a_qid_file_only_the_random_control_runs_on_the_papers_density(configure, tmp_path):
    available = Availability(Grid(configure(qids=str(tmp_path))))
    assert not available.can_run(Cell("cirrhosis", "all", "default", "knowstfm"))
    assert arm_entry(available, Cell("cirrhosis", "all", "default", "random_graph"))["density"] == 0.647
    (tmp_path / "cirrhosis.yaml").touch()
    available = Availability(available.grid)
    assert available.can_run(Cell("cirrhosis", "all", "default", "knowstfm"))
    assert "density" not in arm_entry(available, Cell("cirrhosis", "all", "default", "random_graph"))


def test_the_conda_environments_hold_the_pinned_dependencies():
    def pip_section(name):
        return yaml.safe_load((WORKFLOW / "envs" / name).read_bytes())["dependencies"][-1]["pip"]

    def names(requirements):
        return {re.match(r"[\w.-]+", line)[0].lower().replace(".", "-") for line in requirements}

    pins = set((WORKFLOW / "envs" / "pins.txt").read_text().splitlines())
    assert {line.split(";")[0] for line in pip_section("torch.yaml") + pip_section("analysis.yaml")} <= pins
    core = names(tomllib.loads((WORKFLOW / "pyproject.toml").read_text())["project"]["dependencies"])
    assert {name for name in core if not name.startswith("snakemake")} <= names(pip_section("torch.yaml"))
