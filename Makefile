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
DEMO := results/demo
EXAMPLE := $(DEMO)/example
# A step of the demo writes to a log, whose end is shown only if the step fails.
LOGGED = >$(DEMO)/$(1).log 2>&1 || { tail -n 30 $(DEMO)/$(1).log; echo "The whole log is $(DEMO)/$(1).log."; exit 1; }

.PHONY: install demo test lint tables figures

install: $(INSTALLED)

$(INSTALLED): pyproject.toml envs/pins.txt
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.14 is needed: make PYTHON=python3.14" if sys.version_info < (3, 14) else 0)'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --disable-pip-version-check --constraint envs/pins.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	@mkdir -p $(DEMO)
	@echo "1/3 Scoring a simulated panel of 150 samples and 3,000 genes with the papers' workflow..."
	@$(VENV)/bin/snakemake all_genes --cores $(CORES) --configfile presets/demo.yaml --rerun-incomplete \
		--scheduler greedy $(call LOGGED,workflow)
	@echo; echo "Balanced accuracy on held-out samples, where guessing gives 0.5 (mean ± sd over three folds):"
	@grep '^|' $(DEMO)/tables/all_genes.md; echo
	@echo "2/3 Writing two simulated cohorts to $(EXAMPLE)/..."
	@$(VENV)/bin/knowstfm example $(EXAMPLE) $(call LOGGED,example)
	@echo "3/3 Asking whether their response can be predicted, as you would of your own data..."
	@$(VENV)/bin/knowstfm study $(EXAMPLE)/counts.tsv --samples $(EXAMPLE)/clinical.csv --label response \
		--graph $(EXAMPLE)/pathways.gmt --out $(DEMO)/study $(addprefix --cores ,$(filter-out all,$(CORES))) \
		$(call LOGGED,study)
	@echo; grep '? ' $(DEMO)/study/verdict.txt | fold -s -w 100
	@echo; echo "Open the report: $(DEMO)/study/report.html"

test: lint
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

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
