# Everything is installed inside the checkout: uv in .tools (unless you have it), the rest in .venv.
PYTHON ?= python3
VENV ?= .venv
UV := $(or $(shell command -v uv),.tools/bin/uv)
INSTALL = $(UV) pip install --quiet --python $(VENV) --compile-bytecode --constraint constraints.txt
RUN = $(VENV)/bin/

.PHONY: demo test lint benchmark install pins

demo: install
	$(RUN)callsheet demo

install: $(VENV)/.installed

test: $(VENV)/.developing
	PATH="$(abspath $(dir $(UV))):$$PATH" $(RUN)pytest --numprocesses auto --dist worksteal

lint: $(VENV)/.developing
	$(RUN)ruff check .
	$(RUN)ruff format --check .
	$(RUN)mypy
	$(RUN)lint-imports

# make benchmark OF=speed (or any other module of benchmarks/) ARGS=...
OF ?= speed
benchmark: $(VENV)/.developing
	$(INSTALL) --group peers
	$(RUN)python -m benchmarks.$(OF) $(ARGS)

pins: | $(UV)
	$(UV) pip compile --quiet --python-version $$(cat .python-version) --all-extras --group dev --group peers \
		--no-header --no-annotate --upgrade --output-file constraints.txt pyproject.toml

$(VENV)/.installed: pyproject.toml constraints.txt | $(UV)
	test -d $(VENV) || $(UV) venv --quiet $(PYTHON_VERSION:%=--python %) $(VENV)
	$(INSTALL) --editable .
	@$(RUN)python -c 'import weasyprint' >/dev/null 2>&1 || sh .ci/install Pango \
		"$$($(RUN)python -c 'from pipeline.report.pdf import pango_command; print(pango_command())')" || true
	@touch $@

$(VENV)/.developing: $(VENV)/.installed
	$(INSTALL) --editable . --all-extras --requirement pyproject.toml --group dev
	@touch $@

.tools/bin/uv:
	$(PYTHON) -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv .tools/pip \
		|| sh .ci/install pip 'sudo apt-get update && sudo apt-get install -y python3-pip'
	$$(test -x .tools/pip/bin/pip && echo .tools/pip/bin/python || echo $(PYTHON)) -m pip install --quiet \
		--target .tools --constraint constraints.txt uv
