PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PIP_OPTIONS ?=
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# Their subject is a model, a format or a page. Other tests make the same kinds of query in less time.
NOT_REPEATED := accounts/test_oidc.py accounts/test_users.py crashes demo fuzzing server \
	patients/formats patients/test_sheet_imports.py \
	reports/exports reports/test_manifests.py reports/test_proposals.py reports/test_viewers.py \
	trials/registry trials/test_corrections.py trials/test_export.py trials/test_plans.py trials/views/test_screenings.py
REPEATED := -m "services or database and not slow" $(addprefix --ignore tests/,$(NOT_REPEATED))

.PHONY: run install test test-services bench check fix wheel offline

run: .venv/installed  ## Serve the demo clinic
	$(BIN)/python manage.py demo --port $(PORT)

install: .venv/installed-dev  ## Everything that running, testing and checking need

test: install
	$(PYTEST)

test-services: install  ## Again on a throwaway PostgreSQL and Redis. ALL=1 leaves out only tests/ml.
	$(PYTEST) --ds tests.services.settings --ignore tests/ml $(if $(ALL),,$(REPEATED))

bench: install  ## The table in docs/figures.md. ONLY="clinic socket" chooses suites, and PEER is PyTrial's folder.
	@$(BIN)/python -m benchmarks $(if $(ONLY),--only $(ONLY)) $(if $(PEER),--peer $(PEER)) $(OPTIONS)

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

offline: .venv/installed  ## Wheels and pretrained models in dist/offline, for a machine with no network
	$(BIN)/pip wheel --wheel-dir dist/offline/wheels ".[services]"
	$(BIN)/python manage.py fetch_models dist/offline/pretrained

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/pip
	$(BIN)/pip install $(PIP_OPTIONS) --editable .
	touch $@

.venv/installed-dev: requirements-dev.txt requirements-services.txt .venv/installed
	$(BIN)/pip install $(PIP_OPTIONS) --requirement requirements-dev.txt --requirement requirements-services.txt
	touch $@
