PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run install test check fix wheel

run: .venv/installed  ## Serve the demo clinic
	$(BIN)/python manage.py demo --port $(PORT)

install: .venv/installed-dev  ## Everything that running, testing and checking need

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

fix: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

wheel: install
	$(BIN)/hatchling build --target wheel

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install --requirement requirements-dev.txt
	touch $@
