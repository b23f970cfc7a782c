# Every target does its own set-up. All that is built or installed goes under CARGO_TARGET_DIR.

export CARGO_TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
CLIENTS := $(CARGO_TARGET_DIR)/clients
# One set of features for all, so that nothing is compiled twice.
ALL := --locked --workspace --features toolcell-cli/cluster
# The guests' workspace, in the target directory that the build scripts use for it.
PLUGINS := --locked --manifest-path plugins/Cargo.toml --target-dir $(CARGO_TARGET_DIR)/guests
WASM_ONLY := --workspace --exclude toolcell-compare --exclude toolcell-guest-build --exclude toolcell-shell-fuzz --exclude toolcell-test-guests --target wasm32-wasip2
# The crates of the shell and its commands that have tests of their own, which run natively.
NATIVE := shell shell-fuzz $(patsubst plugins/commands/%/tests,%,$(wildcard plugins/commands/*/tests))

.PHONY: build install wheel dist package demo test test-cluster lint bench conformance fuzz descriptions wasm-target

# The binary, without the feature `cluster`.
build: wasm-target
	cargo build --locked --release --package toolcell-cli

install: wasm-target
	cargo install --locked --path host/cli --features cluster

wheel: wasm-target
	scripts/install-clients
	$(CLIENTS)/python/bin/maturin build --locked --release --manifest-path host/python/Cargo.toml

# The tarball and the wheel, in $(CARGO_TARGET_DIR)/dist.
dist: wheel
	cargo build --locked --release --package toolcell-cli --features cluster
	scripts/dist $(CARGO_TARGET_DIR)/release/toolcell $(CARGO_TARGET_DIR)/dist
	cp $(CARGO_TARGET_DIR)/wheels/toolcell-*.whl $(CARGO_TARGET_DIR)/dist

# The crates, verified, in $(CARGO_TARGET_DIR)/package.
package: wasm-target
	scripts/package

demo: wasm-target
	cargo build $(ALL) --bins --tests
	scripts/demo

test test-cluster: export TOOLCELL_CACHE := $(CARGO_TARGET_DIR)/code-cache
test test-cluster: export PATH := $(CLIENTS)/reference:$(PATH):$(CLIENTS)/cluster/bin:$(CLIENTS)/conda/bin:$(CLIENTS)/python/bin:$(CLIENTS)/node/node_modules/.bin
test: wasm-target
	scripts/install-clients
	cargo test $(ALL) --no-fail-fast -- --skip cluster::
	cargo test --locked --manifest-path plugins/Cargo.toml --no-fail-fast $(addprefix --package toolcell-,$(NATIVE))
	scripts/test-wheel

# ONLY=word runs just the tests with that word in their name.
test-cluster: wasm-target
	scripts/install-clients cluster
	scripts/test-cluster $(ONLY)

lint: wasm-target
	cargo fmt --all --check
	cargo fmt --all --check --manifest-path plugins/Cargo.toml
	cargo run --locked --package xtask
	cargo clippy $(ALL) --features toolcell-fuzz/libfuzzer --all-targets -- -D warnings
	cargo clippy --locked --package toolcell-cli --no-default-features -- -D warnings
	cargo clippy $(PLUGINS) $(WASM_ONLY) -- -D warnings
	cargo clippy $(PLUGINS) $(addprefix --package toolcell-,$(NATIVE) compare guest-build os) --features toolcell-shell-fuzz/libfuzzer --all-targets -- -D warnings
	RUSTDOCFLAGS=-Dwarnings cargo doc --locked --workspace --no-deps --lib
	scripts/install-clients
	$(CLIENTS)/python/bin/ruff check --no-cache . scripts/conformance
	$(CLIENTS)/python/bin/ruff format --no-cache --check . scripts/conformance
	$(CLIENTS)/python/bin/mypy --strict --cache-dir $(CARGO_TARGET_DIR)/mypy plugins/python examples bench host/python/toolcell scripts/conformance
	MYPYPATH=guest-sdk/python $(CLIENTS)/python/bin/mypy --strict --cache-dir $(CARGO_TARGET_DIR)/mypy guest-sdk/python host/project/templates/python

# ONLY=word runs just the benchmarks with that word in their name.
bench: export PATH := $(CLIENTS)/reference:$(PATH):$(CARGO_TARGET_DIR)/bin:$(CLIENTS)/conda/bin
bench: wheel
	cargo build --locked --release --package toolcell-cli --package toolcell-bench --features toolcell-cli/cluster
	cargo run $(PLUGINS) --package toolcell-guest-build -- tests $(CARGO_TARGET_DIR)/bench-guests
	scripts/install-clients cluster
	scripts/install-peers
	$(CARGO_TARGET_DIR)/release/toolcell-bench $(ONLY)

# DIR is the directory `spec` of Oils.
conformance: build
	scripts/conformance $(DIR) --shell '$(CARGO_TARGET_DIR)/release/toolcell exec'

# Ten minutes for each parser. ONLY=NAME runs one of fuzz/targets or plugins/fuzz/targets.
fuzz: wasm-target
	scripts/fuzz $(ONLY)

# Rewrites plugins/*/tools.json after a bundled tool's arguments or description have changed.
descriptions: wasm-target
	TOOLCELL_BLESS=1 cargo test $(ALL) --lib committed_descriptions

wasm-target:
	@scripts/add-wasm-target
