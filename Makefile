PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := .venv-oldest
NEWEST := .venv-newest

# Classic Spark needs Java. Where the machine has none that suits, one goes into the venv.
JAVA := $(abspath $(VENV))/java
WITH_JAVA = $(shell test -d $(JAVA)/lib/jvm && echo JAVA_HOME=$(JAVA)/lib/jvm)

.PHONY: demo test test-embedded test-jvm test-platforms test-sparks lint docs wheels zip bench java

demo: $(VENV)/.installed
	$(BIN)/polarspark demo --output out/demo --overwrite

# Every test once: on the embedded engine, but for those that need a JVM.
test: test-embedded test-jvm

test-embedded: $(VENV)/.installed-dev
	POLARSPARK_TEST_SPARK=embedded $(BIN)/pytest -q -m 'not jvm and not platform'

test-jvm: $(VENV)/.installed-dev java
	$(WITH_JAVA) $(BIN)/pytest -q -m 'jvm and not platform'

# A cluster, S3, a browser, installs from wheels and from git, killed jobs, notebooks and docs.
test-platforms: $(VENV)/.installed-dev java
	$(WITH_JAVA) $(BIN)/pytest -q -m platform

# All that uses Spark on the newest classic one, and a short pass on the oldest and over Connect.
test-sparks: $(VENV)/.installed-dev $(NEWEST)/.installed $(OLDEST)/.installed java
	$(WITH_JAVA) $(NEWEST)/bin/pytest -q -m 'spark and not platform'
	$(WITH_JAVA) POLARSPARK_TEST_ANSI=false $(OLDEST)/bin/pytest -q -m smoke
	$(WITH_JAVA) POLARSPARK_TEST_ANSI=false POLARSPARK_TEST_SPARK=serverless $(BIN)/pytest -q -m smoke

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-dev
	$(BIN)/python -m polarspark.options.reference > docs/options.md
	$(BIN)/sphinx-build -q -W --keep-going -b html docs build/docs

# The plain wheel, and in dist/managed the one for runtimes that bring their own pyspark.
wheels: $(VENV)/.installed
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .
	$(BIN)/python scripts/managed_wheel.py dist/managed

# For spark-submit --py-files.
zip:
	mkdir -p dist
	git archive --format zip --output dist/polarspark.zip HEAD polarspark

bench: $(VENV)/.installed java
	$(WITH_JAVA) $(BIN)/python -m benchmarks.suite $(ARGS)

java: $(VENV)/.installed
	@$(WITH_JAVA) $(BIN)/python -c 'from polarspark.engine.sessions import has_java; exit(not has_java())' \
		|| { $(BIN)/pip install --quiet py-rattler && $(BIN)/python scripts/install_java.py $(JAVA); }

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "polarspark needs Python 3.11 or later: run make PYTHON=python3.11.")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[local]'
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

$(NEWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/pip install --quiet --editable '.[test,mlflow]'
	touch $@

$(OLDEST)/.installed: pyproject.toml .ci/oldest.txt
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/pip install --quiet --constraint .ci/oldest.txt --editable '.[test]'
	touch $@
