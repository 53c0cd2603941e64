PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# The peers live here, apart from the product.
PEERS := .peers
THREADS ?= 2
# Words to pick benchmarks or checks by, as for pytest's -k. For fuzz and platforms, the names of targets or steps.
ONLY ?=
ROUNDS ?= 3
PEER_ROUNDS ?= $(ROUNDS)
SECONDS_EACH ?= 300
DEVELOP := env -u CONDA_PREFIX VIRTUAL_ENV="$(CURDIR)/$(VENV)" PIP_QUIET=1 $(BIN)/maturin develop --release --locked
# Zig links against glibc 2.17, whatever this machine has.
MANYLINUX := $(if $(filter Linux,$(shell uname)),--zig --compatibility manylinux2014)

.PHONY: build demo test lint format docs wheel platforms verify fuzz bench breadth clean

# Cargo knows what is stale, so every target asks it.
build: $(VENV)/.ready
	$(DEVELOP) --skip-install --quiet

$(BIN)/maturin:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "maturin>=1.9.4,<2"

$(VENV)/.ready: pyproject.toml | $(BIN)/maturin
	$(DEVELOP)
	touch $@

$(VENV)/.%: $(VENV)/.ready
	$(DEVELOP) --extras $*
	touch $@

demo: build $(if $(CORPUS),,demo/docstrings.txt)
	$(BIN)/textmill build $(or $(CORPUS),demo/docstrings.txt) -o demo/models --force
	$(BIN)/textmill explore demo/models --force

demo/docstrings.txt: scripts/docstrings.py | build
	$(BIN)/python $< $@

# It cannot be installed beside 0.23.
%/tokenizers-1: %/.ready
	$*/bin/pip install --quiet --no-deps --upgrade --target $@ "tokenizers==1.0.*"

$(VENV)/mistral-common: | $(VENV)/.test
	$(BIN)/pip install --quiet --no-compile --target $@ "mistral-common==1.13.*"
	touch $@

test: $(VENV)/.test $(VENV)/tokenizers-1 $(VENV)/mistral-common build
	cargo test --locked --quiet -p textmill-core
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.lint build
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml textmill._core
	cargo fmt --check
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" cargo clippy --locked --quiet --all-targets -- -D warnings

format: $(VENV)/.lint
	cargo fmt
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

docs: $(VENV)/.docs
	PATH="$(CURDIR)/$(BIN):$$PATH" NO_MKDOCS_2_WARNING=1 mkdocs build --strict
	@echo "open target/site/index.html"

# From the source package, so that a file that it lacks is noticed. That has old file times, by which Cargo would
# take an earlier build for current, so our crates are cleaned first.
wheel: | $(BIN)/python-zig
	rm -rf dist
	cargo clean --quiet --release --target $$(rustc --print host-tuple) -p textmill-core -p textmill-bindings
	PATH="$(CURDIR)/$(BIN):$$PATH" CARGO_TARGET_DIR="$(CURDIR)/target" \
		maturin build --quiet --release --locked --sdist --out dist $(MANYLINUX)
	$(BIN)/python scripts/try_install.py dist/*.whl

$(BIN)/python-zig: | $(BIN)/maturin
	$(BIN)/pip install --quiet "ziglang==0.15.*"

platforms: wheel
	scripts/platforms.sh $(ONLY)

verify: $(VENV)/.test $(VENV)/tokenizers-1 $(VENV)/mistral-common build
	$(BIN)/pytest tests/peers --whole -s -k "$(ONLY)"

fuzz: $(VENV)/.test $(VENV)/.fuzz build
	scripts/fuzz.sh $(BIN)/python $(SECONDS_EACH) $(ONLY)

bench: build $(PEERS)/.ready $(PEERS)/tokenizers-1
	PYTHONPATH="$(CURDIR)/python" $(PEERS)/bin/pytest benches --benchmark-quiet --threads $(THREADS) --rounds $(ROUNDS) \
		--peer-rounds $(PEER_ROUNDS) $(if $(CORPUS),--corpus "$(CORPUS)") -k "$(ONLY)"

breadth: build $(PEERS)/.ready $(PEERS)/tokenizers-1
	PYTHONPATH="$(CURDIR)/python" $(PEERS)/bin/python benches/breadth.py --threads $(THREADS) --only "$(ONLY)"

$(PEERS)/.ready: benches/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet -r $<
	touch $@

clean:
	rm -rf $(VENV) $(PEERS) target demo dist python/textmill/_core.*.so
