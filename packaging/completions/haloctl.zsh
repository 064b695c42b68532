#compdef haloctl

local curcontext=$curcontext state line
local -a common=('--state=[the state directory of a private daemon]:directory:_directories' '--help[show help]')
local json='--json[print JSON]' quiet='--no-ask-password[never let polkit ask for a password]'
local -a launch=('*--set=[override a setting]:TABLE.KEY=VALUE: ' '(-v --verbose)'{-v,--verbose}'[log every decision]'
  '*:::command:_normal')
local -a verbs=(
  'status:show the budget, hot processes and speed-ups'
  'top:show the same live'
  'show:show a section, and why its winner is faster'
  'report:write a web page with a flame graph'
  'metrics:print metrics for Prometheus'
  'export-profile:write a profile for the next build'
  'run:run a command under a private daemon'
  'tune:rerun a command until its sections have converged'
  'pause:stop experiments'
  'resume:start experiments again'
  'revert:go back to the original code'
  'forget:drop what is stored about a program'
  'pin:keep the winner of a section'
  'ban:never use the winner of a section again'
  'lift:end the pin and bans of a section'
  'reload:reread the configuration'
  'check:validate configuration files'
  'doctor:say what this machine or a program lacks'
)

_arguments -C $common $json $quiet '--version[show the version]' '1:verb:->verb' '*::argument:->argument' && return

case $state:$words[1] in
  verb:*) _describe verb verbs ;;
  *:status) _arguments $common $json ;;
  *:top) _arguments $common $json {-d+,--delay=}'[seconds between updates]:seconds: ' \
    {-n+,--iterations=}'[end after this many updates]:count: ' ;;
  *:show) _arguments $common $json '1:root or ID of a section: ' ;;
  *:report) _arguments $common $json {-o+,--output=}'[replace this file]:file:_files' ;;
  *:metrics) _arguments $common $json {-o+,--output=}'[replace this file]:file:_files' \
    '--names[name programs in the file too]' ;;
  *:export-profile) _arguments $common {-o+,--output=}'[replace this file]:file:_files' '1:program:_files' ;;
  *:run) _arguments -S $common '--stress=-[test Halo with random configurations]::seed: ' $launch ;;
  *:tune) _arguments -S $common $json '--max-runs=[stop after this many runs]:count: ' \
    '--max-time=[stop after this many seconds]:seconds: ' $launch ;;
  *:revert) _arguments $common $quiet '1:process or program:{_alternative pids:process:_pids files:program:_files}' ;;
  *:forget) _arguments $common $quiet '1:program:_files' ;;
  *:(pin|ban|lift)) _arguments $common $quiet '--fleet[on all hosts of the fleet]' '1:root or ID of a section: ' ;;
  *:check) _arguments $common $json '*:file:_files -g "*.toml"' ;;
  *:doctor) _arguments $common $json '--service[also fail for what only the service needs]' '1:program:_files' ;;
  *) _arguments $common $quiet ;;
esac
