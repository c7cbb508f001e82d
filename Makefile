PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test coverage lint e2e bench live vsix

demo: $(INSTALLED)
	@$(BIN)/python examples/demo.py

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto --dist worksteal

coverage: $(INSTALLED)
	rm -rf .coverage
	$(BIN)/coverage run -m pytest -q -n auto --dist worksteal
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --platform linux
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

e2e: $(INSTALLED)
	$(BIN)/pytest -q --durations 10 tests/e2e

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
