#!/bin/bash
# Shared by the differential tests. They need root, and take Halo from $HALO_BUILD, by default build/.
# $HALO_OPTIONS holds more options for haloctl run, such as --set=tune.experimental=true.
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
build=$(realpath "${HALO_BUILD:-$here/../../build}")
PATH=$build/bin:$PATH
failures=0

work=$(mktemp -d)
trap '((failures)) || rm -rf "$work"' EXIT
cd "$work"

# stress SEED LOG ARGUMENT...: haloctl run, with all that it and the command say on standard error in LOG.
stress() {
    # shellcheck disable=SC2086 # It holds several words.
    haloctl run --verbose --stress="$1" ${HALO_OPTIONS:-} "${@:3}" 2>"$2"
}

# count KEY LOG...: the sum of one of the totals.
count() {
    sed -n "s/.*stress: total:.* $1=\([0-9]*\).*/\1/p" "${@:2}" | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

# fail WHAT ARGUMENT...: the arguments of this script that repeat it.
fail() {
    echo "FAILED: $1. Its files are in $PWD. Repeat it with: ${HALO_OPTIONS:+HALO_OPTIONS=\"$HALO_OPTIONS\" }$here/${0##*/} ${*:2}"
    failures=$((failures + 1))
}

# source_of PACKAGE: the directory of a Debian source package, which is fetched once.
source_of() {
    [[ -d $build/bench/sources/$1 ]] || "$here/../bench/fetch-source" "$1" "$build/bench/sources" >&2
    echo "$build/bench/sources/$1"
}

# finish LOG...: prints the compiles that failed and the totals, and exits.
finish() {
    sed -n 's/.*stress: failed: /not compiled: /p' "$@"
    printf 'total:'
    for key in processes called swapped declined compiled ran failed calls turns; do
        printf ' %s=%s' "$key" "$(count "$key" "$@")"
    done
    echo "; $failures wrong"
    ((failures == 0))
    exit
}
