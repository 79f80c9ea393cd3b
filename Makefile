PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint browser postgresql pins

demo: .venv/.runtime
	$(BIN)/fewlabels demo

# Tests start many processes, which share the bytecode of whatever they import. In the order
# of their folders, the long simulations do not come last and leave a core idle.
test: .venv/.development browser postgresql
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist loadfile --no-loadscope-reorder

lint: .venv/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The page's tests need Chromium, and one needs nginx. Without them they skip, except in CI.
browser:
	@command -v chromium-headless-shell \
		|| (apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium-headless-shell fonts-liberation fonts-dejavu-core) \
		|| command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| echo "Chromium could not be installed: the page's browser tests need it."
	@command -v nginx || ls /usr/sbin/nginx \
		|| (apt-get update -qq && apt-get install -y -qq nginx-light) \
		|| echo "nginx could not be installed: the test of a reverse proxy needs it."

# So does the test of reading from PostgreSQL, which starts a server of its own.
postgresql:
	@ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null || command -v initdb \
		|| (apt-get update -qq && apt-get install -y -qq --no-install-recommends postgresql) \
		|| echo "PostgreSQL could not be installed: one file of tests needs it."

pins: .venv/.development
	$(BIN)/pip freeze --exclude-editable > constraints.txt

.venv/.created: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q "pip>=25.1"
	touch $@

.venv/.runtime: .venv/.created
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/.development: .venv/.created
	$(BIN)/pip install -q --no-compile -c constraints.txt -e ".[dask,delta,duckdb,llm,postgresql]" --group dev --group label-studio
	touch $@
