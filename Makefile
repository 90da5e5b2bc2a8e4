PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: smoke test lint benchmarks

smoke: .venv/installed
	$(BIN)/snakemake --cores 1 reports/smoke.html

# One more process than two cores, since Snakemake idles for a second at the end of each run.
test: lint
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs an NVIDIA GPU. It rewrites the tables of docs/benchmarks.md.
benchmarks: .venv/installed-dev
	$(INSTALL) '.[torch,ort,flashinfer]'
	$(BIN)/python -m benchmarks

# pip compiles no editable package, and where Python may not write bytecode, each worker would do so again.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	$(BIN)/python -m compileall -q workflow/wgslbench
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	touch $@
