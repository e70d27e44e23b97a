PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint settings lock benchmarks

run: .venv/runtime-installed
	$(BIN)/nearword serve --demo

test: .venv/dev-installed
	$(BIN)/python -m compileall -q app nearword workers  # the tests start a hundred processes
	# Idle threads would spin on the core that the other half of the tests needs.
	OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After a change to a spec.
settings: .venv/dev-installed
	$(BIN)/python -m app.specs.sdk_settings > nearword/client/settings.py
	$(BIN)/ruff format --quiet nearword/client/settings.py

# make benchmarks DATA=path/to/data [ONLY="training serving"]
benchmarks: .venv/dev-installed
	$(BIN)/uv pip install --quiet --python .venv --group benchmarks -c requirements/runtime.txt
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

lock: $(BIN)/uv
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements/runtime.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate --group dev -c requirements/runtime.txt -o requirements/dev.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/runtime-installed: requirements/runtime.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -r requirements/runtime.txt -e .
	touch $@

.venv/dev-installed: requirements/dev.txt .venv/runtime-installed
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -r requirements/dev.txt
	touch $@
