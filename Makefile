# Every target makes the environment it needs. Only Python 3.14+ and a C++ compiler are assumed.
PYTHON ?= python3
SUITE ?= race
VENV := .venv
BIN := $(VENV)/bin
SOURCES := setup.py $(wildcard $(foreach kind,pyx pxd pxi hpp,mmlr_fast/*/*.$(kind) mmlr_fast/*/*/*.$(kind)))
IN_PARALLEL := -n logical --maxprocesses 4 --dist worksteal
CHECKED := build/checked
SANITIZED_TESTS := tests/kernels tests/solvers/primal tests/solvers/test_auto.py \
	tests/solvers/l1/test_optimality.py tests/solvers/test_random_options.py tests/checks \
	tests/test_objective.py tests/prediction/test_pruning.py tests/formats/test_libsvm_*.py \
	tests/text/test_vectorizer.py tests/text/test_fuzz.py

.PHONY: demo test test-slow lint bench sanitize clean

demo: $(VENV)/built
	$(BIN)/mmlr demo $(TSV)

test: $(VENV)/has-test $(VENV)/built
	$(BIN)/python -m pytest -q $(IN_PARALLEL) -m "not slow"

# The tests of Ctrl-C run alone, since they measure a delay.
test-slow: $(VENV)/has-test $(VENV)/built
	$(BIN)/python -m pytest -q $(IN_PARALLEL) -m slow --ignore tests/machine
	$(BIN)/python -m pytest -q -m slow tests/machine

lint: $(VENV)/has-lint $(VENV)/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd %.pxi,$(SOURCES))
	$(BIN)/mypy

bench: $(VENV)/has-test $(VENV)/built
	$(BIN)/pip install -q -r bench/requirements.txt
	$(BIN)/pip install -q --upgrade --no-deps --target build/liblinear-multicore liblinear-multicore==2.50.0
	$(BIN)/python -m bench $(SUITE) $(DATA)

# A build of its own, with bounds checks, ASan and UBSan. It needs GCC. Python leaks by design,
# and pytest must leave the sanitizers' reports on the real standard error.
sanitize: $(VENV)/has-test $(VENV)/has-sanitize
	MMLR_FAST_CHECKED=1 $(BIN)/python setup.py -q build --build-base $(CHECKED) --build-lib $(CHECKED)/lib
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 PYTHONPATH=$(CURDIR)/$(CHECKED)/lib \
	$(BIN)/pytest -q $(IN_PARALLEL) --capture=sys --checked-build $(SANITIZED_TESTS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --upgrade pip

$(VENV)/built: $(SOURCES) pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

# The package is installed by now, so naming it adds an extra without compiling again.
$(VENV)/has-%: pyproject.toml | $(VENV)/built
	$(BIN)/pip install -q "mmlr_fast[$*]"
	touch $@

clean:
	rm -rf build dist $(VENV) mmlr_fast/*/*.so mmlr_fast/*/*/*.so
