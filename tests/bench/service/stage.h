#pragma once

#include "scenarios.h"
#include "tests/bench/server.h"
#include "tests/machine/machine.hpp"

#include <fmt/core.h>

#include <functional>
#include <memory>

namespace halo::bench {

/// A machine of its own for one measurement, in a directory under the work directory that keeps its log.
class Stage {
public:
    /// Call it in a process that has entered its own machine. The daemon is not started.
    Stage(const Scenario& scenario, const std::string& name);

    /// Writes a policy for all that runs from this stage, with these lines of [tune].
    void allow(const std::string& lines = "") const;
    void start_daemon(const std::string& options = "", const std::string& program = "halod");
    /// Copies a program to the stage.
    [[nodiscard]] fs::path install(const fs::path& executable, const std::string& name) const;
    /// Starts a program of the catalog; only a build by halo-cc runs from the stage.
    [[nodiscard]] std::unique_ptr<Server> serve(const Program& program, Toolchain toolchain,
                                                const std::string& name = "") const;
    /// Builds service/pulse.c with halo-cc.
    [[nodiscard]] fs::path build_pulse() const;
    /// Runs a busy pulse until it has a winner.
    void tune_pulse(const fs::path& executable) const;

    const Scenario& scenario;
    const fs::path directory;
    Machine machine;
};

Program program_named(const Options& options, const std::string& name);
/// Whether there are sections, and the daemon is done with all of them.
bool is_at_rest(const Status& status);
/// The share of one core, in per cent.
double percent(Seconds used, Seconds elapsed);
void row(std::string_view measure, std::string_view figure);

/// Runs `work` in a machine of its own. The result is for wait_for_machine().
pid_t in_own_machine(const std::function<void()>& work);
/// Throws if the work has failed.
void wait_for_machine(pid_t pid);

} // namespace halo::bench
