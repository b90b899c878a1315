# `make demo` and `make test` each do all their own set-up.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt
# pip would compile on one core, tests and all. Some packages have files for a later Python.
COMPILE := $(BIN)/python -m compileall -qq -j0 -x /tests/ .venv/lib */smartbed_* python/smartbed || true

# The Python packages and the test programs are installed side by side, and lint runs beside pytest.
MAKEFLAGS += --jobs=2

.PHONY: demo test pytest lint format programs

demo: .venv/.runs
	$(BIN)/smartbed demo

test: lint pytest

# Many tests wait on servers, so it takes four workers to keep two cores busy.
pytest: .venv/.develops programs
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder $(TESTS)

lint: .venv/.develops programs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	@if command -v npm >/dev/null || [ -n "$$CI" ]; then \
		PATH="$(CURDIR)/$(BIN):$$PATH" npm --prefix web run --silent check; \
	else echo "npm is not installed, so the pages' types are not checked."; fi

format: .venv/.develops
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/python -m scripts.reference

programs:
	@scripts/install-test-programs

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runs: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing smartbed into .venv; the first time takes a minute or two."
	$(INSTALL) --editable .
	@$(COMPILE)
	@touch $@

.venv/.develops: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing smartbed and its test tools into .venv."
	$(INSTALL) --editable '.[dev,train]'
	@$(COMPILE)
	@touch $@ .venv/.runs
