#!/bin/bash
# Starts, measures and stops one variant of the program whose recipe is loaded. All state is in files, so each step can be
# a command of its own. The program's processes have one cgroup and Halo's have another. The load tools are in neither.

instances=()

# Sets what a recipe needs: ROOT and PLAIN are installations, and RUN holds the instance's files.
select_instance() { # VARIANT
    VARIANT=$1
    ROOT=$WORK/$PROGRAM/$(build_of "$1")
    export PLAIN=$WORK/$PROGRAM/plain RUN=$WORK/run/$PROGRAM${LOAD:+-$LOAD}.$1
}

has_processes() { # CGROUP
    grep -qs 'populated 1' "$1/cgroup.events"
}

require_running() {
    has_processes "$RUN/cgroup/program" || die "${RUN##*/} is not running; see $RUN/log"
}

make_cgroups() {
    local mount cgroup
    mount=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) || die "cgroup2 is not mounted"
    cgroup=$mount$(sed -n 's/^0:://p' /proc/self/cgroup)/halo-large.$$.${RUN##*/}
    mkdir -p "$cgroup"/{program,halo} || die "cannot make a cgroup, which counts the CPU time"
    ln -s "$cgroup" "$RUN/cgroup"
}

# Runs the command in the background as $ACCOUNT, with the FIFOs in and out as its standard input and output.
launch() { # COMMAND...
    local setting settings=() command=(
        sh -c 'echo $$ >cgroup/program/cgroup.procs && echo $$ >pid && exec "$@" <>in 1<>out' sh
        setpriv --reuid "$ACCOUNT" --regid "$(id -g "$ACCOUNT")" --clear-groups
        env -i PATH=/usr/bin:/bin LC_ALL=C.UTF-8 HOME="$RUN" LD_LIBRARY_PATH="$ROOT/usr/lib"
        ${LLVM_PROFILE_FILE:+"LLVM_PROFILE_FILE=$LLVM_PROFILE_FILE"} "$@"
    )
    while read -r setting; do
        [[ -z $setting ]] || settings+=("$setting")
    done <<<"${SETTINGS:-}"
    case $VARIANT in
    halo) command=(env -u SUDO_UID -u SUDO_GID "$PREFIX/bin/haloctl" run --state "$RUN/state" "${settings[@]/#/--set=}" -- "${command[@]}") ;;
    defaults) command=(unshare --pid --fork --mount-proc "$HERE/service" "$PREFIX" "$ROOT/*" "${settings[@]}" -- "${command[@]}") ;;
    esac
    ! is_tuned "$VARIANT" || command=(sh -c 'echo $$ >cgroup/halo/cgroup.procs && exec "$@"' sh "${command[@]}")
    setsid --fork "${command[@]}" </dev/null >log 2>&1
    await test -s pid
    # The command has written the ID that it has in its own namespace.
    [[ $VARIANT != defaults ]] || sort -n cgroup/program/cgroup.procs | head -n 1 >pid
}

await() { # COMMAND...
    local deadline=$((SECONDS + 30))
    until "$@" >/dev/null 2>&1; do
        if ((SECONDS >= deadline)) || { [[ -s log && -e cgroup ]] && ! has_processes cgroup; }; then
            die "${RUN##*/} did not start: $(tail -n 3 log)"
        fi
        sleep 0.05
    done
}

# Sends lines to the program, and prints its answer, whose last line is "end".
ask() { # LINE...
    printf '%s\n' "$@" 1<>in
    timeout 120 sed '/^end$/q' out >reply || true
    [[ $(tail -n 1 reply) == end ]] || die "${RUN##*/} gave no answer; see $RUN/log"
    cat reply
}

start() { # VARIANT
    select_instance "$1"
    [[ -f $ROOT.stamp ]] || die "$ROOT has not been built"
    ! has_processes "$RUN/cgroup" || die "${RUN##*/} is running already; end it with the verb stop of $HERE/by-hand"
    stop "$1"
    rm -rf "$RUN"
    mkdir -p "$RUN"
    instances+=("$1:$LOAD")
    (
        cd "$RUN" || exit
        cp -r "$HERE/workloads/$PROGRAM/." .
        mkfifo in out
        chown -R "$ACCOUNT" .
        prepare
        make_cgroups
        serve
    )
}

# Prints the user and the total CPU time in microseconds. The total is exact, and timer ticks divide it.
cpu_time() { # CGROUP
    awk '{ field[$1] = $2 } END { print field["user_usec"], field["usage_usec"] }' "$1/cpu.stat"
}

# The same for the program, once it has finished what a lap left to do, such as closing connections.
idle_cpu_time() {
    local user total previous=-1000
    for _ in {1..100}; do
        read -r user total < <(cpu_time "$RUN/cgroup/program")
        ((total - previous >= 500)) || break
        previous=$total
        sleep 0.01
    done
    echo "$user $total"
}

# Runs one lap, and prints a JSON object with its times in microseconds and a digest of its answer.
measure() { # VARIANT
    local user_before total_before user total began wall digest
    select_instance "$1"
    require_running
    read -r user_before total_before < <(idle_cpu_time)
    began=${EPOCHREALTIME/./}
    (
        trap '(($? == 0)) || { tail errors && say "a lap of ${RUN##*/} failed"; } >&3 2>&3' EXIT
        cd "$RUN" && lap >answer 2>errors
    ) 3>&2
    wall=$((${EPOCHREALTIME/./} - began))
    read -r user total < <(idle_cpu_time)
    digest=$(sha256sum <"$RUN/answer")
    printf '{"variant": "%s", "began": %d, "wall": %d, "user": %d, "total": %d, "answer": "%.16s"}\n' \
        "$1" "$began" "$wall" $((user - user_before)) $((total - total_before)) "$digest"
}

control() { # VARIANT HALOCTL_ARGUMENT...
    select_instance "$1"
    is_tuned "$1" || die "the variant $1 has no daemon"
    require_running
    "$PREFIX/bin/haloctl" --state "$RUN/state" "${@:2}"
}

stop() { # VARIANT
    local deadline=$((SECONDS + 20))
    select_instance "$1"
    [[ -d $RUN/cgroup ]] || return 0
    if has_processes "$RUN/cgroup/program"; then
        (cd "$RUN" && quit) || true
    fi
    while has_processes "$RUN/cgroup"; do
        ((SECONDS < deadline)) || echo 1 >"$RUN/cgroup/cgroup.kill"
        sleep 0.05
    done
    rmdir "$RUN"/cgroup/{program,halo} "$(readlink "$RUN/cgroup")"
    rm "$RUN/cgroup"
}

stop_all() {
    local instance
    for instance in "${instances[@]}"; do
        LOAD=${instance#*:} stop "${instance%:*}"
    done
    instances=()
}
