#!/bin/bash
# Makes and caches the builds of the program whose recipe is loaded. Each is installed in $WORK/$PROGRAM/BUILD.

# A recipe's compile calls this first, and is then in a fresh copy of the source.
unpack() { # PACKAGE
    fetch "$1"
    cp -a "$WORK/sources/$1/." .
}

fetch() { # PACKAGE
    [[ -d $WORK/sources/$1 ]] || flock "$WORK/sources.lock" "$HERE/../fetch-source" "$1" "$WORK/sources"
}

# A build's own flags go into wrappers, because libtool drops those that it does not know, and a makefile's -O2 would win.
write_toolchain() { # DIRECTORY C_COMPILER C++_COMPILER [FLAG...]
    local tool flags=
    (($# == 3)) || flags=$(printf ' %q' "${@:4}")
    mkdir -p "$1"
    printf '#!/bin/sh\nexec %q "$@"%s\n' "$2" "$flags" >"$1/cc"
    printf '#!/bin/sh\nexec %q "$@"%s\n' "$3" "$flags" >"$1/c++"
    chmod +x "$1/cc" "$1/c++"
    for tool in ar nm ranlib; do
        ln -s "$(command -v "llvm-$tool-22")" "$1/$tool"
    done
}

is_current() { # BUILD STAMP
    [[ -f $WORK/$PROGRAM/$1.stamp && $(<"$WORK/$PROGRAM/$1.stamp") == "$2" ]]
}

# Prints a digest of the recipe's compile, the words, and standard input.
stamp() { # [WORD...]
    { declare -f compile && clang-22 --version && echo "$@" && cat; } | sha256sum
}

install_build() { # BUILD STAMP C_COMPILER C++_COMPILER [FLAG...]
    # A profile names static functions by the path of their source, so the peer is built where its training build was.
    local root=$WORK/$PROGRAM/$1 scratch=$WORK/$PROGRAM/${1/training/peer}.scratch started=$SECONDS
    say "building $PROGRAM, $1"
    rm -rf "$root" "$root.stamp" "$scratch"
    mkdir -p "$root/usr/bin" "$scratch/source"
    write_toolchain "$scratch/bin" "${@:3}"
    (
        trap '(($? == 0)) || say "the build failed; see $root.log" 2>&3' EXIT
        cd "$scratch/source" || exit
        export ROOT=$root PATH=$scratch/bin:$PATH CC=cc CXX=c++ DEB_BUILD_MAINT_OPTIONS=hardening=+all
        export MAKEFLAGS=-j$JOBS LLVM_PROFILE_FILE=$scratch/%m.profraw
        eval "$(dpkg-buildflags --export=sh)"
        compile
    ) 3>&2 >"$root.log" 2>&1 </dev/null
    rm -rf "$scratch"
    echo "$2" >"$root.stamp"
    say "built $PROGRAM, $1, in $((SECONDS - started)) s"
}

build_plain() {
    local key
    key=$(stamp </dev/null)
    is_current plain "$key" || install_build plain "$key" clang-22 clang++-22
}

build_control() {
    local directory=$WORK/$PROGRAM
    is_current control "$(<"$directory/plain.stamp")" && return
    rm -rf "$directory/control"
    cp -a --reflink=never "$directory/plain" "$directory/control"
    cp "$directory/plain.stamp" "$directory/control.stamp"
}

build_halo() {
    local key file
    # The daemon, its helpers and their data leave no trace in a build.
    key=$(for file in "$PREFIX"/bin/halo-cc "$PREFIX"/lib/halo/*; do
        case ${file#"$PREFIX"/lib/halo/} in
        halod | halo-* | prior.json | harness.bc | policy.d) ;;
        *) cat "$file" ;;
        esac
    done | stamp)
    is_current halo "$key" || install_build halo "$key" "$PREFIX/bin/halo-cc" "$PREFIX/bin/halo-c++"
}

# Fused multiply-adds would change the answers.
peer_flags=(-O3 -march=native -ffp-contract=off -g0 -fuse-ld=lld -Qunused-arguments)

build_training() {
    local key flags=("${peer_flags[@]}" -fprofile-generate)
    key=$(stamp "${flags[@]}" "$(native_cpu)" </dev/null)
    is_current training "$key" || install_build training "$key" clang-22 clang++-22 "${flags[@]}"
}

native_cpu() {
    clang-22 -march=native -dM -E -x c /dev/null
}

# Writes the profile of a few laps of each of the program's loads.
train() { # PROFILE
    local -x LOAD
    local profiles=$WORK/$PROGRAM/profiles
    say "training $PROGRAM"
    rm -rf "$profiles"
    install -d -o "$ACCOUNT" "$profiles"
    for LOAD in '' $OTHER_LOADS; do
        LLVM_PROFILE_FILE=$profiles/%m.profraw start training
        for _ in 1 2 3; do
            measure training >/dev/null
        done
        stop training
    done
    llvm-profdata-22 merge -o "$1" "$profiles"
    rm -r "$profiles"
}

build_peer() {
    local key profile=$WORK/$PROGRAM/peer.profdata
    # The profile's main does not match that of a configure script's probe, and a warning would make the probe fail.
    local flags=("${peer_flags[@]}" "-flto=$LTO" "-fprofile-use=$profile" -Wno-backend-plugin)
    key=$({ declare -f prepare serve lap && cat "$HERE/workloads/$PROGRAM"/*; } | stamp "${flags[@]}" "$(native_cpu)")
    is_current peer "$key" && return
    build_training
    train "$profile"
    install_build peer "$key" clang-22 clang++-22 "${flags[@]}"
}

# Writes what Halo has counted by the time that its first winner is in.
export_profile() { # PROFILE
    local exe deadline=$((SECONDS + 300))
    say "profiling $PROGRAM with Halo"
    start halo
    until grep -q 'swapped in' "$RUN/log" || ((SECONDS > deadline)); do
        measure halo >/dev/null
    done
    control halo status --json | jq --raw-output '[.sections[].exe] | unique[]' | while read -r exe; do
        control halo export-profile "$exe"
    done >"$1"
    stop halo
}

# This differs from the peer only in its profile.
build_exported() {
    local key profile=$WORK/$PROGRAM/exported.prof
    local flags=("${peer_flags[@]}" "-flto=$LTO" "-fprofile-sample-use=$profile" -gline-tables-only -Wno-backend-plugin)
    build_halo
    key=$(cat "$WORK/$PROGRAM/halo.stamp" "$PREFIX/lib/halo/halo-worker" | stamp "${flags[@]}" "$(native_cpu)")
    is_current exported "$key" && return
    export_profile "$profile"
    install_build exported "$key" clang-22 clang++-22 "${flags[@]}"
}

# Every variant needs the plain build, for its load tools.
build() { # VARIANT
    build_plain
    "build_$(build_of "$1")"
}
