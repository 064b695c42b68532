set -l reporting status top show report metrics tune check doctor
set -l verbs $reporting export-profile run pause resume revert forget pin ban lift reload
set -l no_verb "not __fish_seen_subcommand_from $verbs"

complete -c haloctl -f
complete -c haloctl -n $no_verb -a status -d 'Show the budget, hot processes and speed-ups'
complete -c haloctl -n $no_verb -a top -d 'Show the same live'
complete -c haloctl -n $no_verb -a show -d 'Show a section, and why its winner is faster'
complete -c haloctl -n $no_verb -a report -d 'Write a web page with a flame graph'
complete -c haloctl -n $no_verb -a metrics -d 'Print metrics for Prometheus'
complete -c haloctl -n $no_verb -a export-profile -d 'Write a profile for the next build'
complete -c haloctl -n $no_verb -a run -d 'Run a command under a private daemon'
complete -c haloctl -n $no_verb -a tune -d 'Rerun a command until its sections have converged'
complete -c haloctl -n $no_verb -a pause -d 'Stop experiments'
complete -c haloctl -n $no_verb -a resume -d 'Start experiments again'
complete -c haloctl -n $no_verb -a revert -d 'Go back to the original code'
complete -c haloctl -n $no_verb -a forget -d 'Drop what is stored about a program'
complete -c haloctl -n $no_verb -a pin -d 'Keep the winner of a section'
complete -c haloctl -n $no_verb -a ban -d 'Never use the winner of a section again'
complete -c haloctl -n $no_verb -a lift -d 'End the pin and bans of a section'
complete -c haloctl -n $no_verb -a reload -d 'Reread the configuration'
complete -c haloctl -n $no_verb -a check -d 'Validate configuration files'
complete -c haloctl -n $no_verb -a doctor -d 'Say what this machine or a program lacks'

complete -c haloctl -l help -d 'Show help'
complete -c haloctl -l state -x -a '(__fish_complete_directories)' -d 'The state directory of a private daemon'
complete -c haloctl -n $no_verb -l version -d 'Show the version'
complete -c haloctl -n "$no_verb; or __fish_seen_subcommand_from $reporting" -l json -d 'Print JSON'
complete -c haloctl -n "not __fish_seen_subcommand_from run export-profile $reporting" -l no-ask-password \
    -d 'Never let polkit ask for a password'
complete -c haloctl -n '__fish_seen_subcommand_from top' -s d -l delay -x -d 'Seconds between updates'
complete -c haloctl -n '__fish_seen_subcommand_from top' -s n -l iterations -x -d 'End after this many updates'
complete -c haloctl -n '__fish_seen_subcommand_from report metrics export-profile' -s o -l output -r -F -d 'Replace this file'
complete -c haloctl -n '__fish_seen_subcommand_from metrics' -l names -d 'Name programs in the file too'
complete -c haloctl -n '__fish_seen_subcommand_from pin ban lift' -l fleet -d 'On all hosts of the fleet'
complete -c haloctl -n '__fish_seen_subcommand_from doctor' -l service -d 'Also fail for what only the service needs'
complete -c haloctl -n '__fish_seen_subcommand_from tune' -l max-runs -x -d 'Stop after this many runs'
complete -c haloctl -n '__fish_seen_subcommand_from tune' -l max-time -x -d 'Stop after this many seconds'
complete -c haloctl -n '__fish_seen_subcommand_from run tune' -l set -x -d 'Override a setting'
complete -c haloctl -n '__fish_seen_subcommand_from run' -l stress -d 'Test Halo with random configurations'
complete -c haloctl -n '__fish_seen_subcommand_from run tune' -s v -l verbose -d 'Log every decision'
complete -c haloctl -n '__fish_seen_subcommand_from run tune' -a '(__fish_complete_command)'
complete -c haloctl -n '__fish_seen_subcommand_from revert' -a '(__fish_complete_pids)'
complete -c haloctl -n '__fish_seen_subcommand_from run tune revert forget export-profile check doctor' -F
