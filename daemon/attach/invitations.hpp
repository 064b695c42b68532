#pragma once

#include "attach/knocks.hpp"
#include "attach/seccomp.hpp"
#include "shim/abi/runtime.hpp"
#include "target/perf_symbols.hpp"

namespace halo {

/// One daemon's requests that processes attach: how many may stand, where they lead, and what they allow.
class Invitations {
public:
    /// A woken process attaches at one of the `sockets`. The name of each arena starts with `arena_prefix`.
    Invitations(std::vector<std::filesystem::path> sockets, std::string arena_prefix)
        : sockets_(std::move(sockets)), perf_directory_(std::move(arena_prefix)) {}

    /// A woken process waits only milliseconds for its answer, and none comes while the owner is at other
    /// work. So the owner allows few for each spell of that. Until it first does, there is no limit.
    void ration(unsigned count) { left_ = count; }
    [[nodiscard]] bool is_ration_spent() const { return left_ == 0; }
    [[nodiscard]] bool has_room() const { return left_ != 0 && knocks_.has_room(); }
    void count_one() { --left_; }

    /// Nothing stands for an Outpost, which comes first for a process that does not see the first socket
    /// below its `root`. A process whose request has failed is sent to the next.
    [[nodiscard]] std::optional<std::filesystem::path> socket_for(unsigned request,
                                                                  const std::filesystem::path& root) const;
    /// How the process may attach at this moment. Throws if its seccomp filters allow no way.
    abi::Permit permit(pid_t pid, int table_protection);
    /// Throws unless those filters let new code start threads.
    void check_threads_allowed(pid_t pid);

    [[nodiscard]] Knocks& knocks() { return knocks_; }
    [[nodiscard]] PerfDirectory& perf_directory() { return perf_directory_; }

private:
    std::vector<std::filesystem::path> sockets_;
    PerfDirectory perf_directory_;
    SeccompInspector seccomp_;
    Knocks knocks_;
    unsigned left_ = -1;
};

} // namespace halo
