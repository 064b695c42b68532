# shellcheck shell=bash

_haloctl() {
    local current=${COMP_WORDS[COMP_CWORD]} verb='' words i
    for ((i = 1; i < COMP_CWORD; ++i)); do
        case ${COMP_WORDS[i]} in
        --)
            declare -F _command_offset >/dev/null && _command_offset $((i + 1))
            return
            ;;
        --state | --set | --output | -o | --delay | -d | --iterations | -n | --max-runs | --max-time)
            # Bash splits --state=DIR into three words.
            [[ ${COMP_WORDS[++i]} == = ]] && ((++i))
            ((i < COMP_CWORD)) || return
            ;;
        -*) ;;
        *) verb=${verb:-${COMP_WORDS[i]}} ;;
        esac
    done

    case $verb in
    '') words='--json --no-ask-password --version' ;;
    status | show | check) words='--json' ;;
    doctor) words='--json --service' ;;
    top) words='--json --delay --iterations' ;;
    report) words='--json --output' ;;
    metrics) words='--json --output --names' ;;
    export-profile) words='--output' ;;
    run) words='--set --stress --verbose --' ;;
    tune) words='--json --set --max-runs --max-time --verbose --' ;;
    pin | ban | lift) words='--fleet --no-ask-password' ;;
    *) words='--no-ask-password' ;;
    esac
    if [[ $current == -* ]]; then
        words+=' --state --help'
    elif [[ -z $verb ]]; then
        words='status top show report metrics export-profile run tune pause resume revert forget pin ban lift reload check doctor'
    else
        return # to the default, which is file names
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _haloctl haloctl
