PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := .venv-oldest

.PHONY: demo test test-platforms test-sparks lint docs zip bench

demo: $(VENV)/.installed
	$(BIN)/polarspark demo --output out/demo --overwrite

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q

# A cluster, a browser, installs from a wheel and from git, killed jobs, notebooks and docs.
test-platforms: $(VENV)/.installed-dev
	$(BIN)/pytest -q -m platform

# The short pass on the other kinds of Spark.
test-sparks: $(VENV)/.installed-dev $(OLDEST)/.installed
	POLARSPARK_TEST_ANSI=false $(OLDEST)/bin/pytest -q -m smoke
	POLARSPARK_TEST_ANSI=false POLARSPARK_TEST_SPARK=serverless $(BIN)/pytest -q -m smoke

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed
	$(BIN)/python -m polarspark.options.reference > docs/options.md

# For spark-submit --py-files.
zip:
	mkdir -p dist
	git archive --format zip --output dist/polarspark.zip HEAD polarspark

bench: $(VENV)/.installed
	$(BIN)/python -m benchmarks.suite $(ARGS)

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "polarspark needs Python 3.11 or later: run make PYTHON=python3.11.")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

$(OLDEST)/.installed: pyproject.toml .ci/oldest.txt
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/pip install --quiet --constraint .ci/oldest.txt --editable '.[label]' pytest hypothesis pyyaml
	touch $@
