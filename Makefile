PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip
# One process for each core, with one thread each: threads that outnumber the cores wait on each other.
PYTEST := -m pytest -q -n auto
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
DATA ?= ../shared/data

.PHONY: install demo pictures graphs test test-slow lint test-versions test-newest test-lowest constraints bench paper

# pyiqa also brings opencv-python, which needs libGL and shares the name cv2, so the headless wheel goes in last.
define install_all
	$(PYTHON) -m venv $(1)
	$(1)/bin/python -m pip install $(2) -e ".[all,dev]"
	$(1)/bin/python -m pip install $(2) --force-reinstall --no-deps opencv-python-headless
endef

install: .venv/.all

.venv/.core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) install -c constraints.txt -e .
	touch $@

.venv/.all: pyproject.toml constraints.txt
	$(call install_all,.venv,-c constraints.txt)
	touch .venv/.core $@

demo: .venv/.core
	$(BIN)/python docs/demo.py build/demo

pictures: .venv/.core
	$(BIN)/python docs/pictures.py docs/controls

graphs: .venv/.all
	$(BIN)/python -m lle.methods.lsgan.tracing

test: .venv/.all
	$(ONE_THREAD) $(BIN)/python $(PYTEST) -m "not slow"

test-slow: .venv/.all
	$(ONE_THREAD) $(BIN)/python $(PYTEST) -m slow

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy lle
	$(BIN)/lint-imports --no-cache

# The tests on the newest versions that pip finds, and on the lowest that pyproject.toml declares.
test-versions: test-newest test-lowest

test-newest:
	rm -rf build/newest
	$(call install_all,build/newest)
	$(ONE_THREAD) build/newest/bin/python $(PYTEST)

test-lowest:
	rm -rf build/lowest && mkdir -p build
	grep -oE '"[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/"//; s/>=/==/' > build/lowest.txt
	$(call install_all,build/lowest,-c build/lowest.txt)
	$(ONE_THREAD) build/lowest/bin/python $(PYTEST)

constraints:
	$(PIP) freeze --all --exclude lle --exclude pip > constraints.txt

bench: .venv/.all
	$(BIN)/python benchmarks/speed.py --data "$(DATA)" $(ARGS)

paper: .venv/.core
	$(BIN)/python benchmarks/paper.py --data "$(DATA)" --output build/paper $(ARGS)
