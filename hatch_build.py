"""Puts the workflow inside the wheel, so that `knowstfm run` needs no checkout."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WORKFLOW = ["Snakefile", "config.yaml", "envs", "presets", "profiles", "resources", "rules", "schemas", "slurm"]


class PackageWorkflow(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version == "editable":  # the checkout's own files are used
            return
        root = Path(self.root)
        scripts = [path for path in root.glob("workflow_scripts/*/*.py") if path.parent.name != "knowstfm"]
        for path in [*(root / name for name in WORKFLOW), *scripts]:
            build_data["force_include"][str(path)] = f"knowstfm/workflow/{path.relative_to(root).as_posix()}"
