PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint suite browser

demo: .venv/.installed
	$(BIN)/zslab run -m sweep=paper_grid

# Side by side, since the linters use one core.
test: .venv/.installed-dev browser
	@$(MAKE) --no-print-directory -j 2 lint suite

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

suite:
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

# The dashboard's test drives Chromium, and is skipped where there is none.
browser:
	@if ! command -v chromium >/dev/null && [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; \
	then apt-get update -qq && apt-get install -y -qq chromium; fi

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev,images,joblib,slurm]'
	@touch $@ .venv/.installed
