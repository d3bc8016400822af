PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip
DATA ?= ../shared/data

.PHONY: install demo test lint bench paper

install: .venv/.all

.venv/.core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) install -e .
	touch $@

# pyiqa also brings opencv-python, which needs libGL and shares the name cv2, so the headless wheel goes in last.
.venv/.all: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) install -e ".[all,dev]"
	$(PIP) install --force-reinstall --no-deps opencv-python-headless
	touch .venv/.core $@

demo: .venv/.core
	$(BIN)/python docs/demo.py out/demo

test: .venv/.all
	$(BIN)/python -m pytest -q

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy lle
	$(BIN)/lint-imports --no-cache

bench: .venv/.all
	$(BIN)/python benchmarks/speed.py --data "$(DATA)" $(ARGS)

paper: .venv/.core
	$(BIN)/python benchmarks/paper.py --data "$(DATA)" --output out/paper $(ARGS)
