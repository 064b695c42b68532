#pragma once

#include "haloctl/reach/workspace.hpp"
#include "haloctl/run/helper.hpp"
#include "haloctl/text/arguments.hpp"

namespace halo {

/// A bus and a halod of haloctl's own, which tunes all that descends from haloctl.
struct PrivateDaemon {
    /// Returns once both are ready. `owner` may control them, and halod logs to the descriptor `log`.
    PrivateDaemon(const Arguments& arguments, uid_t owner, const Signals& signals, int log = STDERR_FILENO);
    /// If halod has died, a second one records the crashes that it missed.
    ~PrivateDaemon();

    /// As Helper's, for both.
    std::optional<std::string> note_exit(pid_t pid, int wait_status) {
        const auto death = dbus.note_exit(pid, wait_status);
        return death ? death : halod.note_exit(pid, wait_status);
    }

    const Signals& signals;
    Workspace workspace;
    Descriptor pins; ///< a BPF file system that is mounted nowhere, and so ends with haloctl
    HelperCommand halod_command;
    Helper dbus;
    Helper halod;
};

/// A halo-stress of haloctl's own, in the place of a PrivateDaemon. It has no bus, and stores nothing.
struct StressTester {
    /// Returns once it is ready.
    StressTester(const Arguments& arguments, const Signals& signals);

    std::optional<std::string> note_exit(pid_t pid, int wait_status) {
        return helper.note_exit(pid, wait_status);
    }

    Workspace workspace;
    Helper helper;
};

/// Readies this process to be the parent of a command that is to be tuned.
void become_ancestor();

} // namespace halo
