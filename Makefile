# Each target sets up .venv first. Example: make run ARGS='--port 9000'
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-long faults soak lint manual clients image-check

run: $(VENV)/.installed
	$(BIN)/treeserve serve $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 -m 'not long' $(ARGS)

test-long: $(VENV)/.installed-dev
	$(BIN)/pytest -m long $(ARGS)

faults: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.faults $(ARGS)
	$(BIN)/python -m benchmarks.faults --database sqlite --jobs 100 $(ARGS)

soak: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.faults.soak $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

manual: $(VENV)/.installed
	$(BIN)/python .ci/check-manual

clients: $(VENV)/.installed
	PYTHON=$(PYTHON) VENV=$(VENV) .ci/check-clients $(ARGS)

image-check:
	.ci/check-image $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("treeserve needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check -c constraints.txt -e .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@ $(VENV)/.installed
