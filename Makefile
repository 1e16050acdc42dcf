# Each target installs what it needs first. Needs Python 3.11 or 3.12, which PYTHON can name.
PYTHON ?= $(shell scripts/find-python)
PYTEST_ARGS ?= -n 3 --dist worksteal
BENCH_ARGS ?=
BIN := .venv/bin
PIP := -m pip install -qq --disable-pip-version-check

.PHONY: help install exporter demo test lint bench servers requirements
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

install: .venv/.installed-dev ## Install the worker and the development tools in .venv

exporter: .venv-exporter/.installed ## Install the Celery exporter in .venv-exporter

demo: .venv/.installed ## Show a posting and a letter going through the tasks
	@$(BIN)/jobdri demo

test: install exporter servers ## Run the tests on throwaway servers
	$(BIN)/pytest $(PYTEST_ARGS)

lint: install ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy jobdri_tasks
	$(BIN)/lint-imports

bench: install servers ## Measure the worker against a simulated model
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

servers: install ## Install the servers and the browser that the tests use, where missing
	@$(BIN)/python -m scripts.install_servers

requirements: | .venv/pyvenv.cfg ## Regenerate requirements.txt from setup.cfg; UPGRADE=1 also moves the pins
	@test -x $(BIN)/uv || $(BIN)/python $(PIP) uv
	$(BIN)/uv pip compile setup.cfg --extra dev --universal --python-version 3.11 --no-annotate --quiet \
		$(if $(UPGRADE),--upgrade) --custom-compile-command "make requirements" --output-file requirements.txt

.venv/pyvenv.cfg .venv-exporter/pyvenv.cfg:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or 3.12 is needed: install it, or set PYTHON=/path/to/python." >&2; exit 1; }
	$(PYTHON) -m venv $(@D) || { rm -f $@; exit 1; }

.venv/.installed: setup.cfg requirements.txt | .venv/pyvenv.cfg
	@echo "Installing the worker in .venv. This takes about a minute."
	$(BIN)/python $(PIP) --constraint requirements.txt --editable .
	@touch $@

.venv/.installed-dev: setup.cfg requirements.txt | .venv/pyvenv.cfg
	@echo "Installing the worker and the development tools in .venv. This takes a minute or two."
	$(BIN)/python $(PIP) --requirement requirements.txt --editable ".[dev]"
	@touch $@ .venv/.installed

# The exporter's pins conflict with the worker's, and its top-level package is named `src`.
.venv-exporter/.installed: config/exporter-requirements.txt | .venv-exporter/pyvenv.cfg
	.venv-exporter/bin/python $(PIP) --requirement $<
	@touch $@
