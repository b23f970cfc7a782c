# Every target does its own set-up. All that is built or installed goes under CARGO_TARGET_DIR.

export CARGO_TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
CLIENTS := $(CARGO_TARGET_DIR)/clients
GUESTS := -p toolcell-attachments -p 'toolcell-backend-*' -p toolcell-bash -p toolcell-fetch -p toolcell-files -p toolcell-store -p conformance -p faulty -p hello -p probe -p program -p raw -p stock -p floor

.PHONY: build install wheel demo test lint bench descriptions wasm-target

build: wasm-target
	cargo build --locked --release --workspace --bins

install: wasm-target
	cargo install --locked --path host/cli

wheel: wasm-target
	scripts/install-clients
	$(CLIENTS)/python/bin/maturin build --locked --release --manifest-path host/python/Cargo.toml

demo: wasm-target
	cargo build --locked --workspace --bins --tests
	scripts/demo

test: export TOOLCELL_CACHE := $(CARGO_TARGET_DIR)/code-cache
test: export PATH := $(PATH):$(CLIENTS)/conda/bin:$(CLIENTS)/python/bin:$(CLIENTS)/node/node_modules/.bin
test: wasm-target
	scripts/install-clients
	cargo test --locked --workspace
	scripts/test-wheel

lint: wasm-target
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --target wasm32-wasip2 $(GUESTS) -- -D warnings
	RUSTDOCFLAGS=-Dwarnings cargo doc --locked --workspace --no-deps --lib
	scripts/install-clients
	$(CLIENTS)/python/bin/ruff check --no-cache .
	$(CLIENTS)/python/bin/ruff format --no-cache --check .
	$(CLIENTS)/python/bin/mypy --strict --cache-dir $(CARGO_TARGET_DIR)/mypy plugins/python examples bench host/python/toolcell
	MYPYPATH=guest-sdk/python $(CLIENTS)/python/bin/mypy --strict --cache-dir $(CARGO_TARGET_DIR)/mypy guest-sdk/python host/project/templates/python

# ONLY=word runs just the benchmarks with that word in their name.
bench: export PATH := $(PATH):$(CARGO_TARGET_DIR)/bin:$(CLIENTS)/conda/bin
bench: build wheel
	scripts/install-peers
	$(CARGO_TARGET_DIR)/release/toolcell-bench $(ONLY)

# Rewrites plugins/*/tools.json after a bundled tool's arguments or description have changed.
descriptions: wasm-target
	TOOLCELL_BLESS=1 cargo test --locked --workspace --lib committed_descriptions

wasm-target:
	@scripts/add-wasm-target
