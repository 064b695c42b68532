#pragma once

#include "haloctl/run/spawn.hpp"

#include <sys/types.h>

#include <filesystem>
#include <string>

namespace halo {

/// Ends `haloctl run` before its command starts, when there is nothing more to say.
struct EarlyExit {
    int status;
};

/// A daemon that `haloctl run` owns. When this object goes, so has the daemon, with its process group.
class Helper {
public:
    /// Returns once the daemon has said that it is ready. `directory` is for a socket.
    Helper(const HelperCommand& command, const std::filesystem::path& directory, const Signals& signals);
    Helper(const Helper&) = delete;
    ~Helper() { stop(); }

    [[nodiscard]] bool is_running() const { return pid_ != 0; }
    /// Takes note of a child that the caller reaped. If it was this daemon, says how it ended.
    std::optional<std::string> note_exit(pid_t pid, int wait_status);

private:
    void wait_until_ready(const Descriptor& notices, const Signals& signals);
    void forget();
    void stop();

    std::string name_;
    bool is_quiet_;
    pid_t pid_ = 0;
};

} // namespace halo
