PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt
# The schemas are copied at install. Their folder is listed so that a removed file counts too.
INSTALL_INPUTS := pyproject.toml constraints.txt $(wildcard schemas schemas/*.avsc schemas/earlier/*)
RELEASED := 3e94e17
JAVA_PEER := tests/bench/kafka_streams

.PHONY: help demo test lint bench faults stored constraints

help:
	@echo 'make demo         watch a simulated plant in which tools fail'
	@echo 'make test         run the tests'
	@echo 'make lint         check style, types and layers'
	@echo 'make bench        measure the plant against release 0.1.0, and the monitor against its peers'
	@echo 'make faults       break a running plant, and count what it loses'
	@echo 'make stored       store data of this version, for later ones to be tested against'
	@echo 'make constraints  pin the newest dependencies (needs Python 3.11)'
	@echo 'ARGS="..." is passed on by demo, test, bench and faults; PYTHON=... picks the interpreter.'

demo: .venv/installed
	$(BIN)/cutwatch demo $(ARGS)

# System tests mostly wait for processes and servers, so several run at once even on two cores.
test: .venv/installed
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff check --preview --select PLC2701 streams
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Starts Apache Kafka, Redis and PostgreSQL for the run, unless CUTWATCH_KAFKA names a broker.
bench: .venv/installed .venv/peers/installed $(JAVA_PEER)/target/built .venv/released/installed
	@set -e; \
	if [ -z "$$CUTWATCH_KAFKA" ]; then \
		scratch=$$(mktemp -d /tmp/cutwatch-bench.XXXXXX); chmod o+x "$$scratch"; \
		trap 'deploy/local/servers.sh stop "$$scratch/servers" >/dev/null 2>&1; rm -rf "$$scratch"' EXIT; \
		deploy/local/servers.sh start "$$scratch/servers" >&2; \
		exports=$$(deploy/local/servers.sh env "$$scratch/servers"); eval "$$exports"; \
	fi; \
	$(BIN)/python tests/bench/factory.py .venv/peers/bin/python .venv/released/bin/python $(ARGS)

.venv/peers/installed: .venv/created tests/bench/peers.txt
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet --disable-pip-version-check -r tests/bench/peers.txt
	@touch $@

# Release 0.1.0, from this repository's history and with its own pins.
.venv/released/installed: .venv/created
	$(PYTHON) -m venv --clear $(@D)
	git archive --prefix source/ $(RELEASED) | tar -x -C $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -c $(@D)/source/constraints.txt $(@D)/source
	@touch $@

$(JAVA_PEER)/target/built: $(JAVA_PEER)/pom.xml $(wildcard $(JAVA_PEER)/src/*.java)
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< compile dependency:copy-dependencies -DoutputDirectory=target/libs >&2
	@touch $@

faults: .venv/installed
	$(BIN)/python tests/faults/run.py $(ARGS)

stored: .venv/installed
	$(BIN)/python tests/stored/generate.py

# Resolved on the oldest supported Python, as a newer one would pick versions that it cannot run.
constraints:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))' || { \
		echo 'Pins are resolved on Python 3.11: make constraints PYTHON=python3.11' >&2; exit 1; }
	@set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(PYTHON) -m venv "$$scratch"; \
	"$$scratch/bin/python" -m pip install --quiet --no-compile '.[test,lint]'; \
	"$$scratch/bin/python" -m pip freeze --exclude cutwatch >"$$scratch/pins"; \
	cp "$$scratch/pins" constraints.txt

.venv/created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "cutwatch needs Python 3.11 or newer; $(PYTHON) is $$($(PYTHON) -V 2>&1)." >&2; \
		echo 'Name another, for example: make $(MAKECMDGOALS) PYTHON=python3.12' >&2; exit 1; }
	$(PYTHON) -m venv .venv
	@touch $@

.venv/installed: .venv/created $(INSTALL_INPUTS)
	$(INSTALL) -e '.[test]'
	@touch $@

.venv/installed-lint: .venv/installed
	$(INSTALL) -e '.[test,lint]'
	@touch $@
