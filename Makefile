PYTHON ?= python3
BIN := .venv/bin

# Without cached bytecode, each worker and each command that a test starts compiles everything again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test coverage quick lint setup generate pins

demo: setup
	$(BIN)/python scripts/demo.py

test: lint
	$(BIN)/pytest -n auto --dist loadgroup $(PYTEST_FLAGS)

# Lists the lines and branches that no test reaches. Code that runs inside a sandbox isn't measured.
coverage: setup
	$(BIN)/pytest --cov -q -n auto --dist loadgroup $(PYTEST_FLAGS)

# The rules, contracts and promises on given facts. Nothing here starts Claude Code or a browser.
quick: setup
	$(BIN)/ruff check .
	$(BIN)/pytest -q -n auto -m "not sandbox" $(addprefix tests/,contracts evidence lint promises shell toolkit verify)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

# Run after a change to a command, rule, contract or setting: writes docs/rules.md, docs/commands.md and schemas/.
generate: setup
	$(BIN)/python scripts/generate.py

# Run after a change to the dependencies in pyproject.toml. Needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev --no-header --no-annotate \
		--output-file requirements.txt pyproject.toml
