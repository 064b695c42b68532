#pragma once

#include "shim/abi/runtime.hpp"
#include "target/memory.hpp"

#include <filesystem>

namespace halo {

/// One request that a process attach. The process serves it when it next meets a gate that is routed to the
/// runtime's wake entry.
class Wake {
public:
    enum class Progress : std::uint8_t { Waiting, Attached, Failed };

    /// `memory` must outlive the object. `mailbox` is an address in the process.
    Wake(const ProcessMemory& memory, std::uint64_t mailbox);

    /// A secret between halod and whoever can read the process's memory.
    [[nodiscard]] const std::string& token() const { return token_; }
    /// `own_pid` is the process's PID as it sees it.
    void request(pid_t own_pid, std::uint64_t arena, const std::filesystem::path& socket) const;
    /// Throws if the request is no longer there, as when the library was unloaded and loaded again.
    [[nodiscard]] Progress progress() const;
    /// The cause of a failure, with the remedy.
    [[nodiscard]] std::string failure() const;

private:
    const ProcessMemory& memory_;
    std::uint64_t mailbox_;
    std::string token_;
};

} // namespace halo
