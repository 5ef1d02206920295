# Each target does its own set-up, and needs only Python 3.11+ and make.
PYTHON ?= python3
VENV ?= .venv
# A LangGraph version, as in `make test LANGGRAPH=1.2.21`. It gets a venv of its own.
LANGGRAPH ?=
# More arguments for the command, as in `make test ARGS="-k resume"`.
ARGS ?=

ifneq ($(LANGGRAPH),)
ifeq ($(origin VENV),file)
VENV := .venv-$(LANGGRAPH)
endif
endif

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check $(LANGGRAPH:%=langgraph==%)
EXTRAS := redis,postgres,otel,openai,anthropic,deepseek
DEMO_READY := $(VENV)/.demo-ready$(LANGGRAPH)
DEV_READY := $(VENV)/.dev-ready$(LANGGRAPH)

.PHONY: demo test lint

demo: $(DEMO_READY)
	$(BIN)/graphwire demo $(ARGS)

test: $(DEV_READY)
	$(BIN)/python -m pytest -n 2 $(ARGS)

lint: $(DEV_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.PHONY: faults soak

faults: $(DEV_READY)
	$(BIN)/python -m faults $(ARGS)

soak: $(DEV_READY)
	$(BIN)/python -m faults --soak $(ARGS)

.PHONY: bench

# The peers get a venv of their own. Every contender runs from it, so all have the same LangGraph.
BENCH := .venv-bench

bench: $(BENCH)/.ready
	$(BENCH)/bin/python -m bench $(ARGS)

$(BENCH)/.ready: pyproject.toml bench/requirements.txt
	$(MAKE) VENV=$(BENCH) $(BENCH)/bin/pip
	$(BENCH)/bin/python -m pip install --quiet --disable-pip-version-check \
		--editable '.[redis,postgres,openai]' --requirement bench/requirements.txt
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"graphwire needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(DEMO_READY): pyproject.toml $(wildcard web/package-lock.json web/client/src/* web/page/* web/page/*/*) | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

$(DEV_READY): pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(INSTALL) --editable '.[$(EXTRAS)]' --requirement requirements-dev.txt
	@touch $(DEMO_READY) $@
