#pragma once

#include "catalog.h"
#include "options.h"
#include "process.h"

#include <ctime>

namespace halo::bench {

struct Lap {
    double seconds = 0; ///< On the program's CPU clock.
    std::string answer;
};

struct TuningStatus {
    bool settled = false; ///< There are sections, and Halo is done with all of them.
    double cpu_seconds = 0;
    double peak_megabytes = 0;
    double speedup = 1; ///< Of the whole process, as Halo reports it.
    double ledger_seconds = 0;
    int trials = 0;
};

/// One peer's running program, with its private halod if the peer is tuned. It sleeps between laps.
class Server {
public:
    Server(const Program& program, const Peer& peer, const fs::path& executable, const Options& options);

    Lap lap(int number);

    /// Runs the lap and throws unless it gives the reference's answer.
    double checked_lap(int number, const std::string& expected);

    TuningStatus status() const;
    void pause() const;
    void finish();

private:
    class StateDirectory {
    public:
        StateDirectory();
        StateDirectory(const StateDirectory&) = delete;
        StateDirectory& operator=(const StateDirectory&) = delete;
        ~StateDirectory();

        fs::path path;
    };

    std::string next_line();
    double idle_cpu_seconds() const;
    std::string control(const Command& verb) const;

    fs::path haloctl_;
    fs::path log_;
    fs::path control_log_;
    std::optional<StateDirectory> state_; // Declared before the process, which must end first.
    std::optional<Process> process_;
    pid_t pid_ = -1; ///< Of the program, which under haloctl is not the child.
    clockid_t clock_{};
};

} // namespace halo::bench
