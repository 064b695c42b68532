#!/bin/bash
# The settings that the commands of this folder share, and the loading of a recipe.
#
# A recipe is recipes/PROGRAM.sh, and its files are in workloads/PROGRAM. It defines these functions:
#   compile   builds the program with $CC and $CXX, and installs it under $ROOT
#   prepare   writes any further input into the current directory, which holds a copy of the program's files
#   serve     calls launch with the command to measure, and returns when that is ready
#   lap       has it do the same work as in every other lap, and prints the answer
#   quit      asks it to end
# It may also set LTO, and name OTHER_LOADS, which then run as PROGRAM-LOAD with $LOAD set. A function
# transactions may print how many a lap has, and tail_latency the 99th percentile of the response times under a brief load.
set -euo pipefail
shopt -s inherit_errexit
umask 022

export LC_ALL=C.UTF-8 PREFIX=${PREFIX:-} WORK=${WORK:-} ACCOUNT=${SUDO_USER:-nobody}
[[ $ACCOUNT != root ]] || ACCOUNT=nobody
JOBS=$(nproc)
export JOBS

# shellcheck source=/dev/null
source "$HERE/build.sh" && source "$HERE/instance.sh"

say() {
    echo "large: $*" >&2
}

die() {
    say "$@"
    exit 1
}

all_programs() {
    echo postgresql postgresql-mixed postgresql-connect redis nginx sqlite lua perl xz cppcheck
}

check_program() { # NAME
    [[ $1 != *' '* && " $(all_programs) " == *" $1 "* ]] || die "there is no program \"$1\"; choose from $(all_programs)"
}

build_of() { # VARIANT
    case $1 in
    plain | control | peer | training | exported) echo "$1" ;;
    dormant | halo | defaults) echo halo ;;
    *) die "there is no variant \"$1\"; choose from plain control peer exported dormant halo defaults" ;;
    esac
}

is_tuned() { # VARIANT
    [[ $1 == halo || $1 == defaults ]]
}

as_account() { # COMMAND...
    setpriv --reuid "$ACCOUNT" --regid "$(id -g "$ACCOUNT")" --clear-groups "$@"
}

# Reads the options that the commands have in common, and sets OPTIND to the first other argument. The caller defines usage.
read_options() { # ARGUMENT...
    export SETTINGS=${SETTINGS:-}
    for ((OPTIND = 1; $# > 0; OPTIND += 2)); do
        [[ $1 != -h && $1 != --help ]] || { usage && exit; }
        [[ $1 == -* ]] || break
        [[ ${2:-} ]] || die "$1 needs a value; see --help"
        case $1 in
        --prefix) PREFIX=$2 ;;
        --work) WORK=$2 ;;
        --set) SETTINGS+=$2$'\n' ;;
        --rounds) export ROUNDS=$2 ;;
        *) die "there is no option $1; see --help" ;;
        esac
        shift 2
    done
}

# Makes PREFIX and WORK absolute, and checks them.
settle_directories() {
    local checkout=$HERE/../../..
    ((EUID == 0)) || die "this needs root, for haloctl run and for the cgroups that count CPU time"
    PREFIX=$(realpath -m -- "${PREFIX:-$checkout/build}")
    WORK=$(realpath -m -- "${WORK:-$checkout/build/large}")
    [[ -x $PREFIX/bin/halo-cc && -x $PREFIX/bin/haloctl ]] || die "$PREFIX has no bin/halo-cc or bin/haloctl; see --prefix"
    [[ $WORK =~ ^[[:alnum:]/._+-]{1,60}$ ]] ||
        die "sockets and makefiles need a --work of at most 60 letters, digits and /._+-, unlike $WORK"
    mkdir -p "$WORK"
    as_account test -x "$WORK" || die "the programs run as $ACCOUNT, who cannot reach $WORK; choose another --work"
}

load_recipe() { # NAME
    export PROGRAM=${1%%-*} LOAD='' LTO=full OTHER_LOADS=''
    [[ $1 != *-* ]] || LOAD=${1#*-}
    # shellcheck source=/dev/null
    source "$HERE/recipes/defaults.sh" && source "$HERE/recipes/$PROGRAM.sh"
}
