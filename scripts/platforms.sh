#!/usr/bin/env bash
# Tests the wheel in dist/ on other Pythons and CPUs, and type-checks the crates for other systems.
# Usage: platforms.sh [STEP...], by default all of `steps`.
# It needs `make wheel` to have run, x86-64 Linux, micromamba, and Debian's qemu-user and gcc-aarch64-linux-gnu.
set -euo pipefail
cd "$(dirname "$0")/.."
steps="python-3.13 python-3.14 floors arm nehalem haswell type-checks oldest-rust"
root=$PWD work=$PWD/target/platforms
wheel=$(echo dist/*x86_64*.whl)
# conda-forge has this version's standard library for all the targets.
rust=1.94.0
arm=aarch64-unknown-linux-gnu
# What the tests of tests/*.py import, besides textmill's own dependencies. The peers' tests need more.
basics=(pytest pytest-xdist hypothesis pyarrow pandas polars zstandard safetensors xxhash)

environment() {
    [ -d "$work/$1" ] || micromamba create --quiet --yes --prefix "$work/$1" --channel conda-forge "${@:2}"
}

cross() {
    environment rust rust=$rust rust-std-{$arm,aarch64-apple-darwin,x86_64-pc-windows-msvc}=$rust
    PATH="$work/rust/bin:$root/.venv/bin:$PATH" CARGO_TARGET_DIR="$work/target" "$@"
}

# Takes an environment's name, its Python's version, and any more requirements.
install() {
    environment "$1" "python=$2" pip
    "$work/$1/bin/pip" install --quiet "$wheel[cluster,hub]" "${basics[@]}" "${@:3}"
    "$work/$1/bin/pip" install --quiet --force-reinstall --no-deps "$wheel"
}

# All but the comparisons with the peers and two pages that use them, as some peers have no wheels for other Pythons.
own_tests() {
    install "$@" selenium nbclient ipykernel sentencepiece
    "$work/$1/bin/pytest" --quiet --numprocesses auto --dist worksteal --ignore tests/peers \
        -k "not transformers.md and not fasttext.md"
}

# Takes the command that runs Python. Emulation is slow, so these are only the tests that hold the kernels to
# their twins, and to saved answers.
twins_tests() {
    local files
    files=$(grep -l 'textmill.reference\|import.*reference' tests/test_*.py | grep -v 'interface\|runtime')
    "$@" -m pytest --quiet $files tests/test_{golden_tokens,saved_models}.py -k "(twin or golden or saved) and not scalar"
}

python-3.13() { own_tests python-3.13 3.13; }

python-3.14() { own_tests python-3.14 3.14; }

floors() {
    # Each `name>=1.2` that textmill needs, with the extras that the tests use, becomes `name==1.2.*`.
    local pins
    pins=$(grep -E '^(dependencies|cluster|parquet|hub) =' pyproject.toml | grep -oE '"[^"]+"' | tr -d '"' | sed 's/>=\(.*\)/==\1.*/')
    # With these versions, a vectorizer's small call gives up the GIL, which costs only time.
    PYTEST_ADDOPTS="--deselect tests/test_small_calls.py::test_small_calls_keep_the_gil" own_tests floors 3.11 $pins
}

arm() {
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
        cross cargo test --locked --quiet --target $arm -p textmill-core
    cross maturin build --quiet --release --locked --zig --compatibility manylinux2014 --target $arm --out "$work/dist"
    environment arm --platform linux-aarch64 python=3.11
    .venv/bin/pip install --quiet --upgrade --target "$work/arm/lib/python3.11/site-packages" --only-binary :all: \
        --python-version 3.11 --platform=manylinux{2014,_2_28}_aarch64 "$work"/dist/*aarch64*.whl "${basics[@]}"
    twins_tests qemu-aarch64 -L /usr/aarch64-linux-gnu "$work/arm/bin/python"
}

# Nehalem has SSE4.2 and no AVX; Haswell has AVX2 and no AVX-512.
x86() {
    # Polars's default build needs AVX2.
    install python-3.11 3.11 "polars[rtcompat]"
    # OpenBLAS must choose its kernels by the emulated CPU, and not by a setting made for the real one.
    twins_tests env -u OPENBLAS_CORETYPE qemu-x86_64 -cpu "$1" "$work/python-3.11/bin/python"
}
nehalem() { x86 Nehalem; }
haswell() { x86 Haswell; }

# Checking links nothing, so the two C libraries need not be built.
type-checks() {
    for target in x86_64-pc-windows-msvc aarch64-apple-darwin; do
        PYO3_NO_PYTHON=1 cross cargo check --locked --quiet --target $target \
            --config="target.$target."{zstd,lzma}".rustc-link-lib=[]"
    done
    echo "the crates type-check for Windows and macOS"
}

oldest-rust() {
    environment oldest-rust "rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)"
    PATH="$work/oldest-rust/bin:$PATH" CARGO_TARGET_DIR="$work/oldest-target" \
        PYO3_NO_PYTHON=1 PYO3_BUILD_EXTENSION_MODULE=1 cargo check --locked --quiet
    echo "the crates type-check with $("$work/oldest-rust/bin/rustc" --version)"
}

for step in ${*:-$steps}; do
    echo "== $step"
    "$step"
done
