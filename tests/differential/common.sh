#!/bin/bash
# Shared by the differential tests. They need root, and take Halo from $HALO_BUILD, by default build/.
# $HALO_OPTIONS holds more options for haloctl run, such as --set=tune.experimental=true.
# $HALO_SOURCES is where Debian's source packages are kept, by default bench/sources in the build.
# With $HALO_KEEP set, the files of a run stay even if it passes.
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
build=$(realpath "${HALO_BUILD:-$here/../../build}")
sources=$(realpath --canonicalize-missing "${HALO_SOURCES:-$build/bench/sources}")
PATH=$build/bin:$PATH
failures=0
repeat=("$@")

# A worker that reaches its limit of time or memory has not crashed: a random configuration can make a pass run away.
crash_reasons='the compiler (crashed|exited|hung)|output is malformed|the IR is not valid'

clean_up() {
    (($? == 0 || failures)) || fail "the script could not go on"
    if [[ ${HALO_KEEP:-} ]]; then
        echo "The files are in $work."
    elif ((failures == 0)); then
        rm -rf "$work"
    fi
}

work=$(mktemp -d)
trap clean_up EXIT
cd "$work"

# begin NAME ARGUMENT...: enters a new directory for the case that this script repeats when given the arguments.
begin() {
    mkdir "$work/$1"
    cd "$work/$1"
    repeat=("${@:2}")
}

# fail WHAT
fail() {
    local settings="${HALO_BUILD:+HALO_BUILD=${build@Q} }${HALO_SOURCES:+HALO_SOURCES=${sources@Q} }"
    settings+=${HALO_OPTIONS:+HALO_OPTIONS=${HALO_OPTIONS@Q} }
    echo "FAILED: $1. Its files are in $PWD. Repeat it with: $settings$here/${0##*/} ${repeat[*]}" >&2
    failures=$((failures + 1))
}

# compile COMMAND...: runs a step of a build. A configure script takes a crash for the answer no, so this also looks
# for the script that clang writes when it crashes.
compile() {
    local status=0
    CLANG_CRASH_DIAGNOSTICS_DIR=$PWD/clang-crashes "$@" >>build.log 2>&1 || status=$?
    if compgen -G 'clang-crashes/*.sh' >/dev/null || grep -q 'PLEASE submit a bug report' build.log; then
        fail "clang crashed"
    elif ((status)); then
        tail build.log >&2
        fail "the build failed"
    else
        return 0
    fi
    return 1
}

# stress SEED ARGUMENT...: haloctl run, with all that it and the command say on standard error in the file log. It
# returns the command's status. A compiler or a daemon that crashed is a failure whatever that is.
stress() {
    local status=0
    # shellcheck disable=SC2086 # It holds several words.
    haloctl run --verbose --stress="$1" ${HALO_OPTIONS:-} "${@:2}" 2>log || status=$?
    ! grep -aE "stress: (failed|declined): .*($crash_reasons)" log >&2 || fail "halo-worker crashed"
    grep -aq 'stress: total:' log || fail "halo-stress ended without its report"
    return $status
}

# count KEY LOG...: the sum of one of the totals.
count() {
    sed -n "s/.*stress: total:.* $1=\([0-9]*\).*/\1/p" "${@:2}" | sum
}

# versions_in PREFIX: how many versions ran in the executables and libraries whose names start so.
versions_in() {
    sed -n "s/.*stress: program: $1.* ran=\([0-9]*\).*/\1/p" log | sum
}

sum() {
    awk '{ sum += $1 } END { printf "%.0f", sum }'
}

# source_of PACKAGE: the directory of a Debian source package, which is fetched once.
source_of() {
    [[ -d $sources/$1 ]] || "$here/../bench/fetch-source" "$1" "$sources" >&2 || return
    echo "$sources/$1"
}

# finish: prints the compiles that failed and the totals of all cases, and exits.
finish() {
    cd "$work"
    find . -maxdepth 2 -name log -exec grep -ahE 'stress: (failed|total):' {} + >totals || true
    sed -n 's/.*stress: failed: /not compiled: /p' totals
    printf 'total:'
    for key in processes called swapped declined compiled ran failed calls turns; do
        printf ' %s=%s' "$key" "$(count "$key" totals)"
    done
    echo "; $failures wrong"
    ((failures == 0))
    exit
}
