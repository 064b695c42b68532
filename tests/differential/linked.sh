#!/bin/bash
# For the scripts that run the programs of write-linked.
# shellcheck disable=SC2154 # common.sh sets $here.

# build_with COMPILER DIRECTORY
build_with() {
    local library=() command=("$1" @flags -w -I"$here" -I"$here/../bench/programs")
    mkdir "$2"
    if [[ -f library3.c ]]; then
        compile "${command[@]}" -fPIC -shared library*.c -lm -o "$2/libkernels.so" || return
        library=(-L"$2" -lkernels "-Wl,-rpath,\$ORIGIN")
    fi
    compile "${command[@]}" "$here/linked.c" part*.c "${library[@]}" -lm -o "$2/linked"
}

# differing FILE FILE: the kernels whose results differ.
differing() {
    diff "$1" "$2" | sed -n 's/^[<>] \([a-z0-9]*\), call.*/\1/p' | sort -u | xargs || true
}
