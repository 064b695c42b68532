set -l verbs status run pause resume revert forget reload check doctor
set -l no_verb "not __fish_seen_subcommand_from $verbs"

complete -c haloctl -f
complete -c haloctl -n $no_verb -a status -d 'Show the budget, hot processes and speed-ups'
complete -c haloctl -n $no_verb -a run -d 'Run a command under a private daemon'
complete -c haloctl -n $no_verb -a pause -d 'Stop experiments'
complete -c haloctl -n $no_verb -a resume -d 'Start experiments again'
complete -c haloctl -n $no_verb -a revert -d 'Go back to the original code'
complete -c haloctl -n $no_verb -a forget -d 'Drop what is stored about a program'
complete -c haloctl -n $no_verb -a reload -d 'Reread the configuration'
complete -c haloctl -n $no_verb -a check -d 'Validate configuration files'
complete -c haloctl -n $no_verb -a doctor -d 'Say what this machine or a program lacks'

complete -c haloctl -l help -d 'Show help'
complete -c haloctl -l state -x -a '(__fish_complete_directories)' -d 'The state directory of a private daemon'
complete -c haloctl -n $no_verb -l version -d 'Show the version'
complete -c haloctl -n "$no_verb; or __fish_seen_subcommand_from status check doctor" -l json -d 'Print JSON'
complete -c haloctl -n 'not __fish_seen_subcommand_from status run check doctor' -l no-ask-password \
    -d 'Never let polkit ask for a password'
complete -c haloctl -n '__fish_seen_subcommand_from run' -l set -x -d 'Override a setting'
complete -c haloctl -n '__fish_seen_subcommand_from run' -l stress -d 'Test Halo with random configurations'
complete -c haloctl -n '__fish_seen_subcommand_from run' -s v -l verbose -d 'Log every decision'
complete -c haloctl -n '__fish_seen_subcommand_from run' -a '(__fish_complete_command)'
complete -c haloctl -n '__fish_seen_subcommand_from revert' -a '(__fish_complete_pids)'
complete -c haloctl -n '__fish_seen_subcommand_from run revert forget check doctor' -F
