#include "stage.h"

#include "base/error.hpp"
#include "tests/bench/build.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace halo::bench {
namespace {

fs::path fresh_directory(const fs::path& path) {
    fs::remove_all(path);
    fs::create_directories(path / "bin");
    return path;
}

} // namespace

Stage::Stage(const Scenario& scenario, const std::string& name)
    : scenario(scenario), directory(fresh_directory(scenario.options.work / "service" / name)),
      machine(directory, scenario.options.prefix) {}

void Stage::allow(const std::string& lines) const {
    machine.configure("policy.d/all.toml",
                      fmt::format("[match]\nexe = '{}/bin/*'\n[tune]\n{}\n", directory.string(), lines));
}

void Stage::start_daemon(const std::string& options, const std::string& program) {
    machine.start_daemon(options + " " + scenario.daemon_options, program);
}

fs::path Stage::install(const fs::path& executable, const std::string& name) const {
    fs::remove(directory / "bin" / name);
    fs::copy_file(executable, directory / "bin" / name);
    return directory / "bin" / name;
}

std::unique_ptr<Server> Stage::serve(const Program& program, Toolchain toolchain,
                                     const std::string& name) const {
    fs::path executable = build(program, toolchain, scenario.options).executable;
    if (toolchain == Toolchain::Halo)
        executable = install(executable, name.empty() ? program.name : name);
    Options logs = scenario.options;
    logs.work = directory;
    fs::create_directories(directory / program.name);
    return std::make_unique<Server>(program, Peer{"server", toolchain}, executable, logs);
}

fs::path Stage::build_pulse() const {
    run({scenario.options.prefix / "bin/halo-cc", "-O2", scenario.options.source / "service/pulse.c", "-o",
         directory / "pulse"},
        directory / "build.log", 60s);
    return directory / "pulse";
}

void Stage::tune_pulse(const fs::path& executable) const {
    const Process busy({executable, "1000003", "0"}, directory / "pulse.log");
    const auto is_tuned = [&](const SectionStatus& section) {
        return section.exe == executable && section.speedup > 1;
    };
    const Time deadline = Clock::now() + 2min;
    while (std::ranges::none_of(machine.status().sections, is_tuned)) {
        if (Clock::now() > deadline)
            throw Error("{} was not tuned; see {}", executable.string(), machine.log().string());
        std::this_thread::sleep_for(100ms);
    }
}

Program program_named(const Options& options, const std::string& name) {
    const std::vector<Program> programs = load_programs(options.source / "programs.json");
    return *std::ranges::find(programs, name, &Program::name);
}

std::vector<Program> Scenario::programs(const std::string& catalog) const {
    std::vector<Program> programs = load_programs(options.source / catalog);
    std::erase_if(programs, [&](const Program& each) {
        return !only.empty() && std::ranges::count(only, each.name) == 0;
    });
    if (programs.size() < only.size())
        throw Error("--only names a program that {} does not have", catalog);
    return programs;
}

bool is_at_rest(const Status& status) {
    return !status.sections.empty() && std::ranges::none_of(status.sections, [](const SectionStatus& each) {
        return each.state == "profiling" || each.state == "tuning";
    });
}

double percent(Seconds used, Seconds elapsed) {
    return 100 * used / elapsed;
}

void row(std::string_view measure, std::string_view figure) {
    fmt::print("| {} | {} |\n", measure, figure);
    std::fflush(stdout);
}

pid_t in_own_machine(const std::function<void()>& work) {
    const pid_t pid = check(fork(), "start a machine");
    if (pid != 0)
        return pid;
    try {
        enter_own_machine();
        work();
        _exit(EXIT_SUCCESS);
    } catch (const std::exception& error) {
        fmt::print(stderr, "halo-service-bench: {}\n", error.what());
        _exit(EXIT_FAILURE);
    }
}

void wait_for_machine(pid_t pid) {
    if (int status = 0; waitpid(pid, &status, 0) != pid || status != 0)
        throw Error("a measurement has failed");
}

} // namespace halo::bench
