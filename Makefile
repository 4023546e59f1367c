PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Where PyPI's PyTorch would bring several GB of CUDA, set PIP_EXTRA_INDEX_URL to its CPU index.
TORCH ?= torch==2.13.0
WORKERS ?= -n 2 --dist worksteal

.PHONY: quickstart test test-slow lint

quickstart: $(VENV)/installed
	$(BIN)/python -m targ_jax.main --config=configs/quickstart.py
	printf '%s\n' 'Can my dog stay with me at Heron Lodge?' 'And where do I leave the car?' \
		'Does Mango Tree cook anything for vegans?' \
		| $(BIN)/python -m targ_jax.main chat --model=runs/quickstart/model

test: $(VENV)/installed-tests
	$(BIN)/python -m pytest $(WORKERS)

test-slow: $(VENV)/installed-tests
	$(BIN)/python -m pytest $(WORKERS) -m slow

lint: $(VENV)/installed-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

$(VENV)/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements.txt -e .
	touch $@

$(VENV)/installed-tests: $(VENV)/installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements.txt -e '.[test]'
	$(BIN)/python -m pip install --quiet --no-compile '$(TORCH)'
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c requirements.txt 'sentence-transformers>=5'
	touch $@
