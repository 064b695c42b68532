#pragma once

#include "haloctl/run/signals.hpp"

#include <unistd.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace halo {

/// The exit statuses of env(1), for a command that never ran.
inline constexpr int exit_cannot_prepare = 125;
inline constexpr int exit_cannot_execute = 126;
inline constexpr int exit_not_found = 127;

struct Identity {
    uid_t uid;
    gid_t gid;
};

/// The user who called sudo, if anyone did.
std::optional<Identity> sudo_caller();

struct Child {
    pid_t pid;
    bool started; ///< if not, it has said why and exits with one of the statuses above
};

/// Starts the user's command with all that haloctl inherited, but for what `prepare` changes in the child. It
/// is killed if haloctl is.
Child spawn_command(
    const std::vector<std::string>& command, const std::optional<Identity>& user, const Signals& signals,
    const std::function<void()>& prepare = [] {});

/// What a shell makes of a status from wait().
int shell_status(int wait_status);

struct HelperCommand {
    std::vector<std::string> words;
    bool is_quiet = false;   ///< its standard error is dropped
    int log = STDERR_FILENO; ///< becomes its standard error
    std::string fleet_url;   ///< goes in its environment, since any user can read its arguments
};

/// Starts a daemon in a session of its own, beyond the terminal's signals, with no other descriptor.
/// It reports to `notify_socket` as it would to systemd, and gets SIGTERM if haloctl is killed.
pid_t spawn_helper(const HelperCommand& command, const std::filesystem::path& notify_socket);

/// Starts polkit's agent for the terminal, if it is installed, and waits until it is ready to ask for a
/// password on haloctl's behalf. It ends with haloctl.
void spawn_password_agent();

} // namespace halo
