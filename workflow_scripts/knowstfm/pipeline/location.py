"""Where the workflow's own files are."""

from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[1]

# A wheel carries the Snakefile, rules and resources inside the package; a checkout has them at its top.
WORKFLOW = LIBRARY / "workflow" if (LIBRARY / "workflow").is_dir() else LIBRARY.parents[1]

DOWNLOADS = "downloads"  # in the working directory, shared by all configurations
SERVICES_LOCK = f"{DOWNLOADS}/.services.lock"  # one client at a time keeps to Gemini's and Wikidata's rate limits
