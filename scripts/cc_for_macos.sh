#!/usr/bin/env bash
# Zig as a C compiler for macOS. It names the target in its own way, so Clang's options for that are left out.
arguments=()
for each in "$@"; do
    case $each in --target=* | -arch | arm64 | -mmacosx-version-min=*) ;; *) arguments+=("$each") ;; esac
done
exec python-zig cc -target aarch64-macos "${arguments[@]}"
