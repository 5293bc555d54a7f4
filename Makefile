PYTHON ?= python3
BIN := $(CURDIR)/.venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# DVC's stages call `python`, which must be this one.
export PATH := $(BIN):$(PATH)

.PHONY: install repro test test-slow lint

install: .venv/installed

repro: install
	"$(BIN)/dvc" repro

test: lint
	"$(BIN)/pytest" -n 2

# The guide, the wheel, signals, launchers and the browser.
test-slow: install
	"$(BIN)/pytest" -n 2 -m slow

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
