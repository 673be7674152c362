PYTHON ?= python3
BIN := .venv/bin
# A file's tests share their fixtures, so one worker runs them. tests/conftest.py orders the files.
PYTEST := $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
export SAM_CLI_TELEMETRY := 0
# The tests start many processes, and each would compile our code again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup demo test-quick test test-slow test-docker format soak guards bench sam-invoke
.PHONY: lint lint-types lint-template lint-imports lint-style

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' Makefile

setup: .venv/installed ## Build .venv, with afterwrite and sam in it

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	@touch $@

demo: setup ## Watch table writes take effect on a throwaway local stack
	@$(BIN)/afterwrite demo

test-quick: setup ## The unit and rule tests, in under a minute
	$(PYTEST) -m 'not slow' tests/unit tests/template

test: lint ## Lint, then every test but the slowest
	$(PYTEST) -m 'not slow'

test-slow: setup ## The slowest tests: upgrades, real builds, long histories
	$(PYTEST) -m slow

test-docker: setup ## Every sample through the real sam local invoke. Needs Docker. IMAGE=name chooses the image
	INVOKE_IMAGE=$(IMAGE) $(BIN)/pytest -q -rs tests/docker

lint: setup ## ruff, strict mypy, import directions and the template
	@$(MAKE) --no-print-directory --jobs=4 lint-types lint-template lint-imports lint-style

lint-types:
	$(BIN)/mypy

lint-template:
	$(BIN)/sam validate --lint --region us-east-1

lint-imports:
	$(BIN)/lint-imports --no-logo

lint-style:
	$(BIN)/ruff check
	$(BIN)/ruff format --check

format: setup ## Format the code, and apply ruff's safe fixes
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

soak: setup ## The fault proof over many histories. ARGS=--help for options
	$(BIN)/python -m tests.proof.soak $(ARGS)

guards: setup ## Remove one guard at a time, and show that a test fails. ARGS=word picks some
	$(BIN)/python -m tests.guards $(ARGS)

bench: setup ## Measure against batched code with no guards. ARGS=--json for JSON
	@$(BIN)/python -m benchmarks $(ARGS)

sam-invoke: setup ## sam local invoke FUNCTION=Name against the local stack. Needs Docker. IMAGE=name chooses the image
	$(BIN)/afterwrite sam-invoke $(FUNCTION) --event $(or $(EVENT),events/$(FUNCTION).json) $(if $(IMAGE),--image $(IMAGE))
