#include "haloctl/run/tune.hpp"

#include "base/kernel_facts.hpp"
#include "base/log.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "bus/client.hpp"
#include "bus/names.hpp"
#include "bus/status_json.hpp"
#include "haloctl/reach/ask.hpp"
#include "haloctl/run/convergence.hpp"
#include "haloctl/run/private_daemon.hpp"
#include "haloctl/run/progress.hpp"
#include "haloctl/show/view.hpp"
#include "haloctl/text/output.hpp"
#include "haloctl/text/words.hpp"
#include "policy/config.hpp"
#include "policy/fleet_url.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <sstream>

namespace halo {
namespace {

constexpr Seconds look_interval = 250ms;
/// Between SIGTERM and SIGKILL.
constexpr Seconds grace = 5s;
constexpr off_t shown_output = 2048;
/// As timeout(1) has it.
constexpr int exit_at_limit = 124;

bool system_daemon_runs() try {
    bus::call(bus::system_socket(), "Status");
    return true;
} catch (const bus::NoDaemon&) {
    return false;
}

bool descends_from_haloctl(pid_t pid) try {
    while (pid > 1 && pid != getpid())
        pid = kernel_facts(pid).parent;
    return pid == getpid();
} catch (const Error&) {
    return false;
}

/// What each run reads and writes: the same input, and nothing on the terminal.
class Streams {
public:
    Streams() {
        struct stat input{};
        fstat(STDIN_FILENO, &input);
        if (S_ISREG(input.st_mode))
            start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
    }

    void rewind() {
        hidden_ = Descriptor::in_memory("output");
        if (start_)
            check(lseek(STDIN_FILENO, *start_, SEEK_SET), "rewind the input");
    }

    /// For the child.
    void connect(bool hide_output) const {
        if (!start_)
            dup2(Descriptor::open("/dev/null").get(), STDIN_FILENO);
        for (const int fd : {STDOUT_FILENO, STDERR_FILENO})
            if (isatty(fd) || (hide_output && fd == STDOUT_FILENO))
                dup2(hidden_.get(), fd);
    }

    /// Logs the end of what the last run could not show.
    void reveal() const {
        std::string tail(shown_output, '\0');
        const off_t from = std::max<off_t>(lseek(hidden_.get(), 0, SEEK_END) - shown_output, 0);
        tail.resize(check(pread(hidden_.get(), tail.data(), tail.size(), from), "read the command's output"));
        std::istringstream lines(tail);
        for (std::string line; std::getline(lines, line);)
            log::info("| {}", line);
    }

private:
    std::optional<off_t> start_;
    Descriptor hidden_;
};

struct Ending {
    int status;
    std::string text;
    bool is_commands_fault = false;
};

class Tuning {
public:
    /// With no `state`, the system's daemon does the work.
    explicit Tuning(const Arguments& arguments)
        : arguments_(arguments), user_(geteuid() == 0 ? sudo_caller() : std::nullopt),
          progress_(is_smart_terminal(STDERR_FILENO) && !arguments.verbose) {
        if (arguments.state)
            daemon_.emplace(arguments, user_ ? user_->uid : 0, signals_, progress_.log_descriptor());
    }

    /// Its last lines say what came of it.
    int perform(const std::string& where) {
        const Ending ending = rerun();
        look(Clock::now());
        progress_.clear();
        const Status& status = convergence_.status();
        if (ending.is_commands_fault)
            streams_.reveal();
        if (!status.sections.empty() || !status.quarantined.empty())
            for (const std::string& line : outcome_lines(status))
                log::info("{}", line);
        log::info("{}{}", ending.text, convergence_.has_tunable_section() ? "; " + where : "");
        if (arguments_.json)
            print(bus::status_to_json(status) + '\n');
        return ending.status;
    }

private:
    Ending rerun() {
        while (true) {
            const Time began = Clock::now();
            const int status = run_once();
            if (interruption_ != 0)
                return {128 + interruption_, fmt::format("interrupted in run {}", convergence_.runs() + 1)};
            if (status != 0 && !kill_at_)
                return {status,
                        fmt::format("run {} failed with status {}, so tuning has stopped",
                                    convergence_.runs() + 1, status),
                        true};
            if (!kill_at_)
                convergence_.ran(Clock::now() - began);
            if (convergence_.status().paused)
                return {EXIT_FAILURE, "halod is paused; run haloctl resume"};
            const bool at_limit = Clock::now() >= deadline_ || convergence_.runs() >= arguments_.most_runs;
            if (!convergence_.is_over() && !at_limit)
                continue;

            look(Clock::now());
            const std::string effort = fmt::format("{} in {}", counted(convergence_.runs(), "run"),
                                                   span((Time(Clock::now()) - started_) / 1s));
            if (!convergence_.has_tunable_section())
                return {EXIT_FAILURE,
                        fmt::format("nothing to tune after {}: {}", effort, convergence_.why_nothing())};
            if (convergence_.is_over())
                return {EXIT_SUCCESS, "converged after " + effort};
            if (at_limit)
                return {
                    exit_at_limit,
                    fmt::format("not converged at the limit of {}, and the same command goes on from there",
                                effort)};
        }
    }

    /// Returns the status that a shell would give.
    int run_once() {
        streams_.rewind();
        // In a group of its own, all of a run can be ended.
        command_ = spawn_command(arguments_.operands, user_, signals_, [&] {
                       check(setpgid(0, 0), "start a process group");
                       streams_.connect(arguments_.json);
                   }).pid;
        while (true) {
            int status = 0;
            for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
                if (ended == command_)
                    return shell_status(status);
                if (const auto death = daemon_ ? daemon_->note_exit(ended, status) : std::nullopt)
                    throw Error("{}, so tuning has stopped; try --verbose", *death);
            }
            const Time now = Clock::now();
            if (now >= next_look_) {
                look(now);
                progress_.show(convergence_.share(), convergence_.progress(), now);
            }
            if (kill_at_ ? now >= *kill_at_ : now >= deadline_)
                stop(kill_at_ ? SIGKILL : SIGTERM, now);
            pollfd signal{signals_.descriptor(), POLLIN, 0};
            if (poll(&signal, 1, static_cast<int>((next_look_ - now) / 1ms) + 1) > 0)
                if (const int number = static_cast<int>(signals_.next().ssi_signo);
                    Signals::asks_to_end(number))
                    stop(interruption_ = number, now);
        }
    }

    void stop(int signal, Time now) {
        kill(-command_, signal);
        kill_at_ = kill_at_.value_or(now + grace);
    }

    void look(Time now) {
        next_look_ = now + (daemon_ ? 1 : 2) * look_interval;
        const std::function is_own = [&](pid_t pid) { return pid == command_ || descends_from_haloctl(pid); };
        convergence_.see(ask_status(arguments_), daemon_ ? nullptr : is_own, now);
    }

    const Arguments& arguments_;
    const std::optional<Identity> user_;
    const Signals signals_;
    Streams streams_;
    Progress progress_;
    std::optional<PrivateDaemon> daemon_;
    const Time started_ = Clock::now();
    const Time deadline_ = started_ + Seconds(arguments_.most_seconds);
    Convergence convergence_{started_};
    pid_t command_ = 0;
    Time next_look_{};
    std::optional<Time> kill_at_; ///< once the run has been told to end
    int interruption_ = 0;        ///< the signal
};

} // namespace

int tune(const Arguments& given) try {
    Arguments arguments = given;
    private_config(arguments.overrides);
    std::string where = "the system's halod keeps the result, and puts it in whenever the program runs";
    if (arguments.state || !system_daemon_runs()) {
        if (geteuid() != 0)
            throw Error(
                "tune needs root for a daemon of its own; use sudo, and the command still runs as you{}",
                given.state ? "" : ", or start the system's with `sudo systemctl start halod`");
        arguments.state = arguments.state.value_or(default_state_directory);
        std::string command = "sudo haloctl run --state " + shell_word(*arguments.state);
        for (const std::string& setting : arguments.overrides)
            if (!may_hold_password(parse_override(setting)))
                command += " --set " + shell_word(setting);
        command += " --";
        for (const std::string& word : arguments.operands)
            command += ' ' + shell_word(word);
        where = fmt::format("the result is in {}, for {}: {}", arguments.state->string(),
                            given.state ? "the next run" : "the system's halod once it is started, and for",
                            command);
    } else if (!arguments.overrides.empty()) {
        throw Error(
            "the system's halod goes by its policies, not by --set; add --state DIR for a private one");
    }
    become_ancestor();
    return Tuning(arguments).perform(where);
} catch (const EarlyExit& early) {
    return early.status;
} catch (const std::exception& error) {
    log::error("{}", error.what());
    return exit_cannot_prepare;
}

} // namespace halo
