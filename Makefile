# Each target sets up its own environment in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/d2ia reproduce --dataset=demo --methods=dia,d2ia,d2ia-plus --out=runs/demo

# One thread a worker: more would only take turns on the same cores.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: setup.cfg setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: setup.cfg setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	$(BIN)/python -m compileall -qq -j0 -x /tests/ .venv/lib || true  # on all cores, unlike pip; a few files never compile
	touch .venv/installed $@
