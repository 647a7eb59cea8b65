PYTHON ?= python3
BIN := .venv/bin
EXTRAS := dask,delta,mysql,postgres,private,s3
LOWEST := scratch/lowest
# pip would spend minutes compiling every module, so those in use are compiled on first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-lowest lint docs

demo: .venv/installed
	$(BIN)/synth demo

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

# A file's tests share one `synth up`, and so stay together and in order.
test-slow: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -m slow -n 2 --dist loadfile -rfEs

test-lowest: $(LOWEST)/installed
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest -n 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/mkdocs build --strict

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev,docs,$(EXTRAS)]"
	touch $@

# The oldest version of each dependency that pyproject.toml allows, and then today's test tools.
$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/python -m uv pip install --quiet --resolution lowest-direct --editable ".[$(EXTRAS)]"
	$(LOWEST)/bin/python -m uv pip install --quiet --editable ".[dev]"
	touch $@
