#pragma once

#include "base/clock.hpp"
#include "model/status.hpp"

#include <csignal>
#include <filesystem>

namespace halo {

/// Goes on as the first process of a PID namespace, with mounts of its own; the caller's process waits, and
/// exits as that one does. A halod in there sees no other process of the machine, and all end with it.
void enter_own_machine();

/// The system's halod, on a bus and with configuration of its own, all in one directory. It is found by
/// `haloctl --state DIRECTORY/state`. Failures are thrown.
class Machine {
public:
    /// By the kernel's accounts.
    struct Usage {
        Seconds cpu{}; ///< with its workers
        std::uint64_t resident = 0;
        unsigned descriptors = 0;
    };

    /// Starts the bus.
    Machine(std::filesystem::path directory, std::filesystem::path prefix);
    Machine(const Machine&) = delete;
    ~Machine();

    /// `name` is relative to what would be /etc/halo.
    void configure(const std::string& name, const std::string& text) const;

    void start_bus();
    void kill_bus();
    /// Returns once it answers. `program` is in lib/halo.
    void start_daemon(const std::string& options = "", const std::string& program = "halod");
    void stop_daemon(int signal = SIGTERM);

    [[nodiscard]] pid_t daemon() const { return daemon_; }
    [[nodiscard]] std::vector<pid_t> workers() const;
    [[nodiscard]] Usage usage() const;
    [[nodiscard]] Status status() const;
    void call(const std::string& method, const std::optional<std::string>& argument = {}) const;
    [[nodiscard]] std::filesystem::path log() const { return directory_ / "log"; }

private:
    [[nodiscard]] pid_t spawn(const std::string& command) const;

    std::filesystem::path directory_;
    std::filesystem::path prefix_;
    std::filesystem::path socket_;
    pid_t bus_ = 0;
    pid_t daemon_ = 0;
};

} // namespace halo
