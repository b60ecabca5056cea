# `demo`, `test` and `lint` need only Python 3.11 or later, make and PyPI.
PYTHON ?= python3
BIN := .venv/bin
COMPILED := .venv-compiled/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check -c tests/versions.txt
PYTEST := -m pytest -q -n auto
SOURCES := $(shell find src/imugi native -type f -not -name '*.pyc')

# The tests start Imugi hundreds of times, and each start would compile its source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-peers lint proofs compiled test-compiled playground clean

demo: .venv/installed
	@echo '== examples/demo.ll, after imugi opt -O2'
	@mkdir -p build
	$(BIN)/imugi opt -O2 -S examples/demo.ll -o build/demo.ll
	@sed -n '/^define/,/^}/p' build/demo.ll
	@echo '== The same, after imugi llc -O2'
	$(BIN)/imugi llc -O2 -mattr=+m build/demo.ll -o -

test: .venv/tools
	$(BIN)/python $(PYTEST) --ignore=tests/peers

# Needs LLVM, clang, QEMU, rustc and more: .ci/run lists their Debian packages.
test-peers: .venv/peers
	$(BIN)/python $(PYTEST) tests/peers

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src/imugi
	$(BIN)/mypy examples/*.py examples/course/*.py
	$(BIN)/lint-imports

# Proves what has changed at every width, and notes the outcome. The tests check that this was done.
proofs: .venv/tools
	$(BIN)/imugi prove -record=docs/proofs.tsv

# The fast install, which the benchmarks use. It needs a C compiler and takes some minutes.
compiled: .venv-compiled/installed

test-compiled: compiled
	$(COMPILED)/python $(PYTEST) --ignore=tests/peers

# Needs Node.js and npm, which fetches Pyodide, clang and CodeMirror.
playground: .venv/tools
	$(BIN)/python playground/build.py

clean:
	rm -rf .venv .venv-compiled build src/*.egg-info playground/node_modules

.venv/installed: pyproject.toml setup.py tests/versions.txt
	$(PYTHON) -m venv .venv
	IMUGI_COMPILE=0 $(BIN)/python $(PIP_INSTALL) -e .
	touch $@

.venv/tools: .venv/installed
	IMUGI_COMPILE=0 $(BIN)/python $(PIP_INSTALL) -e '.[dev]'
	touch $@

.venv/peers: .venv/tools
	IMUGI_COMPILE=0 $(BIN)/python $(PIP_INSTALL) -e '.[run]'
	touch $@

.venv-compiled/installed: pyproject.toml setup.py tests/versions.txt $(SOURCES)
	$(PYTHON) -m venv .venv-compiled
	rm -rf build/lib*
	IMUGI_COMPILE=1 $(COMPILED)/python $(PIP_INSTALL) '.[dev]'
	touch $@
