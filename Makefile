ifeq ($(OS),Windows_NT)
PYTHON ?= py
BIN = Scripts
else
PYTHON ?= python3
BIN = bin
endif

.PHONY: demo test test-slow test-oldest lint docs results

demo: .venv-demo/installed
	.venv-demo/$(BIN)/noisymetric demo --html demo-report.html

# The tests run one process per core, so each gets one BLAS thread.
test test-slow test-oldest: export OMP_NUM_THREADS = 1
test test-slow test-oldest: export OPENBLAS_NUM_THREADS = 1
PYTEST = pytest -q -n auto --maxprocesses 8

test: .venv/installed
	.venv/$(BIN)/$(PYTEST) -m "not slow"

test-slow: .venv/installed
	.venv/$(BIN)/$(PYTEST) -m slow

test-oldest: .venv-oldest/installed
	.venv-oldest/$(BIN)/$(PYTEST)

lint: .venv/installed
	.venv/$(BIN)/ruff check
	.venv/$(BIN)/ruff format --check
	.venv/$(BIN)/mypy
	.venv/$(BIN)/lint-imports

docs: .venv/installed
	.venv/$(BIN)/mkdocs build

# docs/benchmarks.md says what the benchmarks need, and how to run only some.
RESULTS ?= all
results: .venv/installed
	.venv/$(BIN)/python benchmarks/run.py $(RESULTS)

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/$(BIN)/python -m pip install --quiet --editable ".[test,lint,docs]"
	touch $@

.venv-oldest/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-oldest
	.venv-oldest/$(BIN)/python -c "import tomllib; \
	  floors = tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies']; \
	  print(*(floor.replace('>=', '==') for floor in floors), sep='\n')" > .venv-oldest/floors.txt
	.venv-oldest/$(BIN)/python -m pip install --quiet -c .venv-oldest/floors.txt --editable ".[test]"
	touch $@
