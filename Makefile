PYTHON ?= python3
BIN := $(CURDIR)/.venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# DVC's stages call `python`, which must be this one.
export PATH := $(BIN):$(PATH)

.PHONY: install repro test test-slow lint docs

install: .venv/installed

repro: install
	"$(BIN)/dvc" repro

test: lint docs
	"$(BIN)/pytest" -n 2

# The tutorials, the wheel, signals, launchers and the browser.
test-slow: install
	"$(BIN)/pytest" -n 2 -m slow

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

# The manual, in site/. A broken link or anchor fails the build.
docs: install
	"$(BIN)/mkdocs" build --strict

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
