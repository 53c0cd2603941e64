#!/usr/bin/env bash
# Builds the core with coverage counters, and fuzzes each target. Findings are left in target/fuzz/inputs.
# Usage: fuzz.sh PYTHON SECONDS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(realpath --no-symlinks "$1") seconds=$2 out=target/fuzz host=$(rustc --print host-tuple)
shift 2

counters="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3"
counters+=" -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table"
RUSTFLAGS=$counters PYO3_BUILD_EXTENSION_MODULE=1 PYO3_PYTHON=$python \
    cargo build --quiet --locked --profile fuzz --target "$host" --target-dir $out -p textmill-bindings
rm -rf $out/textmill
cp -r python/textmill $out
cp "$out/$host/fuzz/lib_core.so" $out/textmill/_core.abi3.so

# In memory, since every save waits for the disk.
TMPDIR=$(mktemp -d -p /dev/shm)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT

targets=${*:-$(PYTHONPATH=tests "$python" -c 'import parsers; print(*parsers.TARGETS)')}
runtime=$("$python" -c 'import atheris; print(atheris.path())')/ubsan_with_fuzzer.so
printf '%s\n' $targets | xargs -P "$(nproc)" -I{} sh -c "
    LD_PRELOAD=$runtime PYTHONPATH=$out TEXTMILL_THREADS=1 OPENBLAS_NUM_THREADS=1 '$python' tests/fuzz.py {} $out/inputs \
        -max_total_time=$seconds -timeout=20 -rss_limit_mb=2000 >$out/{}.log 2>&1 \
        && echo {}: \$(tail -1 $out/{}.log) || { echo {}: a finding, see $out/{}.log; exit 1; }"
