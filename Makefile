PYTHON ?= python3
BIN := .venv/bin
# pip would spend minutes compiling every module, so those in use are compiled on first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint

demo: .venv/installed
	$(BIN)/synth demo

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

test-slow: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev,dask,delta,postgres,private,s3]"
	touch $@
