# ONNX Runtime has no build for Python 3.15, so the version is the one in .python-version.
PYTHON_VERSION := $(shell cat .python-version)
IS_REQUIRED_VERSION := -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(PYTHON_VERSION)")'
BIN := .venv/bin
VENV := .venv/.python-$(PYTHON_VERSION)

DJANGO_TEMPLATES := $(shell find src/serrata/clinic -name "*.html")

.PHONY: demo test lint format

demo: .venv/.installed
	$(BIN)/serrata demo

test: .venv/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile $(TESTS)

lint: .venv/.installed-dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@$(BIN)/djade --check $(DJANGO_TEMPLATES)
	node_modules/.bin/biome ci --error-on-warnings

format: .venv/.installed-dev node_modules/.package-lock.json
	$(BIN)/ruff format .
	-@$(BIN)/djade $(DJANGO_TEMPLATES)
	node_modules/.bin/biome check --write

node_modules/.package-lock.json: package-lock.json
	npm ci --silent

# Keep a .venv of the required version and replace any other. Each candidate is run, because a
# pyenv shim exists even when its version is not selected.
$(VENV):
	@$(BIN)/python $(IS_REQUIRED_VERSION) 2>/dev/null && test -x $(BIN)/pip || { \
	  for python in "$(PYTHON)" python$(PYTHON_VERSION) python3 python \
	    "$$(PYENV_VERSION=$(PYTHON_VERSION) pyenv which python 2>/dev/null)" \
	    "$$(uv python find --system $(PYTHON_VERSION) 2>/dev/null)"; do \
	    "$$python" $(IS_REQUIRED_VERSION) 2>/dev/null && break; python=; \
	  done; \
	  test -n "$$python" || { \
	    echo "Serrata needs Python $(PYTHON_VERSION): get it from python.org, or run 'uv python install $(PYTHON_VERSION)'." >&2; \
	    exit 1; }; \
	  "$$python" -m venv --clear .venv; }
	@touch $@

.venv/.installed: pyproject.toml $(VENV)
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.installed-dev: pyproject.toml $(VENV)
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@
