# Each target makes the virtual environment that it needs, from the versions in constraints.txt.
PYTHON ?= python3
DEMO := .venv-demo
DEV := .venv

.PHONY: demo test lint

demo: $(DEMO)/ready
	$(DEMO)/bin/geo-rom demo

test: $(DEV)/ready
	$(DEV)/bin/pytest

lint: $(DEV)/ready
	$(DEV)/bin/ruff check
	$(DEV)/bin/ruff format --check
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

$(DEMO)/ready: TARGET := .
$(DEV)/ready: TARGET := .[all,dev]
$(DEMO)/ready $(DEV)/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint constraints.txt --editable "$(TARGET)"
	touch $@
