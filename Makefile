ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
export PYTHONUTF8 := 1
else
PYTHON ?= python3
BIN := .venv/bin
endif
INSTALLED := .venv/installed

.PHONY: demo test lint e2e bench live vsix

demo: $(INSTALLED)
	@$(BIN)/python examples/demo.py

test: $(INSTALLED)
ifdef COVERAGE
	rm -rf .coverage
	$(BIN)/coverage run -m pytest -q -n auto --dist worksteal
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report
else
	$(BIN)/pytest -q -n auto --dist worksteal
endif

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --platform linux
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

e2e: $(INSTALLED)
	$(BIN)/pytest -q -n 2 --dist worksteal --durations 10 tests/e2e

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ROWS)

live: $(INSTALLED)
	$(BIN)/python -m tests.live

vsix:
	cd editors/vscode && npm ci && npm run package

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
