#pragma once

#include "shim/abi/runtime.hpp"
#include "target/layout.hpp"

#include <filesystem>

namespace halo {

/// One request that a process attach. A thread knocks when it next meets a gate that is set to wake it.
class Wake {
public:
    /// `memory` must outlive the object. `mailbox` is an address in the process, and `own_pid` the process's
    /// PID as it sees it. Throws while the process is busy with an earlier request.
    Wake(const ModuleMemory& memory, std::uint64_t mailbox, pid_t own_pid);

    /// A secret between halod and whoever can read the process's memory.
    [[nodiscard]] const std::string& token() const { return token_; }
    void request(const Layout& layout, AddressRange gates, const std::filesystem::path& socket) const;
    /// Throws if the request is no longer there.
    [[nodiscard]] abi::Attachment progress() const;
    /// Whether this memory is that of a child which was forked once the process had attached, and which has
    /// not been asked to attach since. Such a child maps all the regions.
    [[nodiscard]] bool is_inherited_by(const ModuleMemory& child) const;
    /// Answers a knock.
    void permit(abi::Permit permit) const;
    /// The cause of a failure, with the remedy.
    [[nodiscard]] std::string failure() const;

private:
    const ModuleMemory& memory_;
    std::uint64_t address_; ///< of the abi::Request
    pid_t own_pid_;
    std::string token_;
};

} // namespace halo
