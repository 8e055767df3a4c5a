PYTHON ?= python3
VENV ?= .venv
CORES ?= all

export PATH := $(abspath $(VENV))/bin:$(PATH)
INSTALLED := $(VENV)/.installed
# The presets whose scores are committed, and the tables and figures committed with them.
MEASURED := laptop
COMMITTED = $(shell git ls-files results/$(MEASURED)/$(1) 2>/dev/null | grep . || ls results/$(MEASURED)/$(1)/*)
REBUILD = $(VENV)/bin/snakemake $(call COMMITTED,$(1)) --cores $(CORES) --forceall --scheduler greedy --quiet rules host \
	--configfile presets/$(MEASURED).yaml --config stored=true

.PHONY: install demo test lint tables figures

install: $(INSTALLED)

$(INSTALLED): pyproject.toml envs/pins.txt
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --disable-pip-version-check --constraint envs/pins.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(VENV)/bin/snakemake --cores $(CORES) --configfile presets/demo.yaml --rerun-incomplete --scheduler greedy --quiet rules host
	@echo; cat results/demo/tables/table1.md
	@echo; echo "Scores: results/demo/scores.parquet. Tables: results/demo/tables/. Figures: results/demo/figures/."

test: lint
	$(VENV)/bin/pytest

lint: $(INSTALLED)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/snakefmt --check Snakefile rules
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

tables: $(INSTALLED)
	$(call REBUILD,tables)

figures: $(INSTALLED)
	$(call REBUILD,figures)
