# Every target makes the environment it needs. Only Python 3.10+ and a C++ compiler are assumed.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SOURCES := setup.py $(wildcard $(foreach kind,pyx pxd pxi hpp,mmlr_fast/*/*.$(kind)))

.PHONY: demo test lint bench sanitize clean

demo: $(VENV)/has-sklearn $(VENV)/built
	$(BIN)/mmlr demo $(TSV)

test: $(VENV)/has-test $(VENV)/built
	$(BIN)/python -m pytest -q

lint: $(VENV)/has-lint $(VENV)/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(filter %.pyx %.pxd %.pxi,$(SOURCES))
	$(BIN)/mypy

bench: $(VENV)/has-test $(VENV)/built
	$(BIN)/pip install -q -r bench/requirements.txt
	$(BIN)/pip install -q --upgrade --no-deps --target build/liblinear-multicore liblinear-multicore
	$(BIN)/python -m bench.race $(DATA)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --upgrade pip

$(VENV)/built: $(SOURCES) pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --no-deps -e .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@ $(VENV)/built

clean:
	rm -rf build dist $(VENV) mmlr_fast/*/*.so
