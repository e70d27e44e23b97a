PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
LOCK := $(BIN)/uv pip compile -q --upgrade --universal --python-version $(PYTHON_VERSION) --no-header --no-annotate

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
	$(LOCK) pyproject.toml -o requirements/runtime.txt
	$(LOCK) --group dev -c requirements/runtime.txt -o requirements/dev.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/runtime-installed: requirements/runtime.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -r requirements/runtime.txt -e .
	touch $@

.venv/dev-installed: requirements/dev.txt .venv/runtime-installed | .venv/wheels
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --find-links .venv/wheels -r requirements/dev.txt
	touch $@

# gensim has no wheel for this Python, and the C in its source release is too old for it. With that gone, Cython writes it anew.
# The release lacks the source of its Levenshtein index, which nothing here uses, so that is left empty.
.venv/wheels: | $(BIN)/uv
	rm -rf .venv/gensim
	$(BIN)/pip download --quiet --no-deps --no-binary gensim --dest .venv/gensim $$(grep ^gensim== requirements/dev.txt)
	tar -xf .venv/gensim/*.tar.gz -C .venv/gensim --strip-components 1 --exclude '*.c' --exclude '*.cpp'
	echo 'FastSS = editdist = None' > .venv/gensim/gensim/similarities/fastss.pyx
	$(BIN)/uv build --quiet --wheel --python .venv --out-dir .venv/gensim/dist .venv/gensim
	mv .venv/gensim/dist $@
	rm -rf .venv/gensim
