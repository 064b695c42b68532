// What halod itself costs: with nothing to do, among many short lives, and with many processes in its care.

#include "stage.h"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "tests/bench/statistics.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <list>
#include <thread>

namespace halo::bench {
namespace {

const std::string divisor = "1000003";

/// Starts the commands in turn at this rate, and returns the rate that was reached.
double start_briefly(std::vector<Command> commands, double rate, Seconds duration) {
    const Time started = Clock::now();
    unsigned count = 0;
    for (; Clock::now() < started + duration; ++count) {
        std::this_thread::sleep_until(started + Seconds(count / rate));
        std::vector<char*> words;
        for (std::string& word : commands[count % commands.size()])
            words.push_back(word.data());
        words.push_back(nullptr);
        pid_t pid = 0;
        int status = 0;
        if (posix_spawn(&pid, words[0], nullptr, nullptr, words.data(), environ) != 0 ||
            waitpid(pid, &status, 0) != pid || status != 0)
            throw Error("{} has failed", words[0]);
    }
    return count / duration.count();
}

struct Cost {
    double cpu_percent;
    double with_sampling;
    Machine::Usage usage;
};

Cost cost_during(const Machine& machine, const std::function<void()>& work) {
    const double reported = machine.status().cpu_seconds;
    const Machine::Usage before = machine.usage();
    const Time started = Clock::now();
    work();
    const Machine::Usage after = machine.usage();
    const Seconds elapsed = Clock::now() - started;
    return {percent(after.cpu - before.cpu, elapsed),
            percent(Seconds(machine.status().cpu_seconds - reported), elapsed), after};
}

std::string describe(const Cost& cost) {
    return fmt::format("{:.2f}% of a core ({:.2f}% with sampling), {:.1f} MB, {} descriptors",
                       cost.cpu_percent, cost.with_sampling, cost.usage.resident / 1e6,
                       cost.usage.descriptors);
}

unsigned count_attached() {
    unsigned count = 0;
    for (const fs::path& process : fs::directory_iterator("/proc"))
        if (std::isdigit(process.filename().native().front()) &&
            fs::read_symlink(process / "exe").filename() != "halod")
            count += read_file(process / "maps").find("halo-arena") != std::string::npos;
    return count;
}

double status_milliseconds(const Stage& stage) {
    std::vector<double> times(9);
    for (double& time : times) {
        std::this_thread::sleep_for(200ms);
        const Time started = Clock::now();
        Process haloctl({stage.scenario.options.prefix / "bin/haloctl", "--state", stage.directory / "state"},
                        stage.directory / "status.log");
        while (haloctl.read_line(60s))
            time = 1e3 * Seconds(Clock::now() - started).count();
    }
    return median(times);
}

/// Runs haloctl to its end, and returns the CPU time that it used.
Seconds run_haloctl(const Stage& stage, const Command& words) {
    const Command haloctl{stage.scenario.options.prefix / "bin/haloctl", "--state",
                          stage.directory / "state"};
    return Seconds(run(haloctl + words, stage.directory / "haloctl.log", 2min).cpu_seconds);
}

void measure_views(const Stage& stage) {
    constexpr Seconds length = 21s; // from the first of eight updates to the last
    Seconds client{};
    const Cost cost = cost_during(stage.machine, [&] { client = run_haloctl(stage, {"top", "-n", "8"}); });
    row("The same under `top`",
        fmt::format("{}; haloctl {:.2f}% of a core", describe(cost), percent(client, length)));

    const fs::path page = stage.directory / "report.html";
    const Time started = Clock::now();
    run_haloctl(stage, {"report", "-o", page});
    row("Their report", fmt::format("{:.2f} s, {:.2f} MB", Seconds(Clock::now() - started).count(),
                                    fs::file_size(page) / 1e6));
}

} // namespace

void idle(const Scenario& scenario) {
    wait_for_machine(in_own_machine([&] {
        Stage stage(scenario, "idle");
        const fs::path pulse = stage.build_pulse();
        std::list<Process> busy;
        for (unsigned cpu = 0; cpu < 2 * std::thread::hardware_concurrency(); ++cpu)
            busy.emplace_back(Command{pulse, divisor, "0"}, stage.directory / "pulse.log");
        stage.start_daemon();
        const Cost cost = cost_during(
            stage.machine, [&] { start_briefly({{"/bin/true"}}, 20, Seconds(scenario.seconds_or(60))); });
        row("All CPUs busy and 20 execs a second, nothing opted in", describe(cost));
    }));
}

void churn(const Scenario& scenario) {
    wait_for_machine(in_own_machine([&] {
        Stage stage(scenario, "churn");
        const fs::path pulse = stage.install(stage.build_pulse(), "pulse");
        stage.allow("strategy = 'jit-once'\nmax_slowdown = '25%'");
        stage.start_daemon();
        stage.tune_pulse(pulse);
        const Seconds third(scenario.seconds_or(60) / 3);
        for (int part = 1; part <= 3; ++part) {
            double rate = 0;
            const Cost cost = cost_during(stage.machine, [&] {
                rate = start_briefly({{"/bin/true"}, {pulse, divisor, "0", "1"}}, 500, third);
            });
            row(fmt::format("{:.0f} processes a second, half of a tuned program, at {:.0f} s", rate,
                            part * third.count()),
                describe(cost));
        }
    }));
}

void crowd(const Scenario& scenario) {
    constexpr unsigned processes_of_each = 10;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);

    wait_for_machine(in_own_machine([&] {
        Stage stage(scenario, "crowd");
        const fs::path pulse = stage.build_pulse();
        stage.allow("strategy = 'jit-once'\nmax_slowdown = '100%'");
        stage.start_daemon("--set budget.cpu=100%");
        std::list<Process> processes;
        for (unsigned program = 1; program <= 100; ++program) {
            const fs::path copy = stage.install(pulse, fmt::format("pulse-{}", program));
            std::ofstream(copy, std::ios::app) << program; // Other content makes another program.
            stage.tune_pulse(copy);
            for (unsigned each = 0; each < processes_of_each; ++each)
                processes.emplace_back(Command{copy, divisor, "100"}, stage.directory / "pulse.log");
            if (program != 10 && program != 100)
                continue;
            std::this_thread::sleep_for(25s); // for the last searches to end
            const Cost cost = cost_during(
                stage.machine, [&] { std::this_thread::sleep_for(Seconds(scenario.seconds_or(30))); });
            row(fmt::format("{} attached processes of {} programs", count_attached(), program),
                fmt::format("{}; `status` in {:.0f} ms", describe(cost), status_milliseconds(stage)));
            measure_views(stage);
        }
        for (Process& process : processes)
            process.finish(60s);
    }));
}

} // namespace halo::bench
