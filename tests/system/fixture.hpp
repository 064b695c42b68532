#pragma once

#include "model/status.hpp"
#include "tests/programs/subject.h"
#include "tests/system/shell.hpp"

#include <fmt/core.h>

#include <functional>
#include <vector>

namespace halo {

#ifdef __aarch64__
inline constexpr char branch_protection[] = "-mbranch-protection=standard";
inline constexpr char with_fused_floats[] = "-O2 -fno-vectorize";
inline constexpr char with_unfused_floats[] = "-O2 -ffp-contract=off";
#else
inline constexpr char branch_protection[] = "-fcf-protection";
inline constexpr char with_fused_floats[] = "-O2 -mfma";
inline constexpr char with_unfused_floats[] = "-O2";
#endif

/// Runs a program of tests/programs under `haloctl run`, and holds each of its answers to the plain build's.
/// Which code runs is read from the program's board and /proc, never from Halo.
class SystemTest : public ShellTest {
protected:
    using Sites = std::vector<unsigned>;

    void SetUp() override;
    void TearDown() override;

    /// Runs `recipe` in plain/ with clang for $CC and $CXX, then in the test's directory with Halo's drivers.
    /// It makes `app` from its sources and $SUBJECT. Returns the status of the plain `app ARGUMENTS`.
    int build(const std::string& recipe, const std::string& arguments = "");
    /// The same for one source file.
    int build_file(const std::string& source, const std::string& flags = "-O2",
                   const std::string& arguments = "");

    /// Starts `haloctl run`, and waits for the first answers. `haloctl` may set variables, or be a path.
    void start(const std::string& command = "./app", const std::string& options = "",
               const std::string& haloctl = "haloctl");
    /// The same with no daemon of its own.
    void launch(const std::string& command = "./app", const std::string& output = "app.log");
    /// Tells the program to end. Returns the status of `haloctl run`.
    int finish();

    std::string control(const std::string& verb) { return sh("haloctl --state state " + verb); }
    Status status();
    /// Waits until `status` lists the section of `work`, which need not be the first.
    SectionStatus work_section();
    /// Of all sections.
    unsigned trials();
    /// What `haloctl run` has printed.
    [[nodiscard]] std::string log() const { return read("log"); }

    /// Throws if an answer is wrong, the program ends or the time runs out first.
    void wait_for(const std::string& what, const std::function<bool()>& condition);
    /// Waits until each question of the phase has been answered again, by whatever code is in now.
    void wait_for_rounds();
    /// Waits until, with experiments paused, new code runs at each site, and that many sections have a
    /// winner. Leaves them paused.
    void wait_for_winner(const Sites& sites = {0}, int sections = 1);
    /// Waits until `status` says why the program is left alone, and returns that.
    std::string wait_for_reason();
    /// Runs `app` until it has a winner at each site, and ends it.
    void expect_tuned(const Sites& sites = {0}, const std::string& command = "./app");

    void wait_for_new_code();
    /// Sets the phase, and waits for its answers.
    void enter_phase(int phase);
    /// Waits until `status` has this many declined sections, and returns their reasons, one on a line.
    std::string wait_for_declined(std::size_t sections = 1);

    [[nodiscard]] pid_t pid(unsigned site = 0) const { return board->sites[site].pid; }
    /// The process that start() started.
    [[nodiscard]] pid_t runner() const { return run_; }
    [[nodiscard]] bool runs_new_code(unsigned site = 0) const;
    /// Whether an address lies in an arena of the process at site 0.
    [[nodiscard]] bool is_new_code(std::uintptr_t address) const;
    [[nodiscard]] bool is_new_code_in(pid_t process, std::uintptr_t address) const;
    /// Whether the new code that runs at site 0 has this number within `reach` bytes.
    [[nodiscard]] bool is_compiled_for(std::uint32_t value, std::uintptr_t reach = 1024) const;

    volatile Board* board = nullptr;
    std::filesystem::path proc = "/proc"; ///< of the program's PID namespace

private:
    void check_answers() const;

    pid_t run_ = 0;
};

} // namespace halo
