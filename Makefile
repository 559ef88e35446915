# `make demo` and `make test` need only make and Python 3.11 or newer.
# Choose the Python with PYTHON=python3.12, and pass options with ARGS="...".
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.installed-demo
	@exec $(BIN)/esfair demo $(ARGS)

# Two processes, each with its own OpenSearch. A cluster that you name can take only one.
test: lint
	$(BIN)/pytest $(if $(ESFAIR_TEST_CLUSTER),,-n 2 --dist loadfile) $(ARGS)

bench: .venv/.installed-test
	$(BIN)/python -m benchmarks $(ARGS)

lint: .venv/.installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed-%: pyproject.toml | $(BIN)/pip
	@echo 'Installing esfair[$*] into .venv' >&2
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

# pip is the last thing that venv makes, so an interrupted run is redone.
$(BIN)/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo 'esfair needs Python 3.11 or newer, and $(PYTHON) is older or missing.' >&2; \
		echo 'Name another, as in: make $(MAKECMDGOALS) PYTHON=python3.12' >&2; exit 1; }
	@echo 'Creating .venv' >&2
	@"$(PYTHON)" -m venv .venv
