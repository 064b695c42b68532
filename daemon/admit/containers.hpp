#pragma once

#include "admit/runtimes.hpp"

#include <map>

namespace halo {

/// Tells which container a process is in, from its ancestors.
class Containers {
public:
    explicit Containers(std::filesystem::path proc = "/proc") : proc_(std::move(proc)) {}

    /// Nothing for a process of the host.
    std::optional<Container> of(pid_t pid, const KernelFacts& facts);

private:
    struct Ancestor {
        pid_t pid;
        KernelFacts facts;
    };

    /// The process itself comes first.
    [[nodiscard]] std::vector<Ancestor> line_of(pid_t pid, const KernelFacts& facts) const;
    Container described(const Supervisor& supervisor);
    /// `inner` is the eldest in a PID namespace, and `outer` its parent.
    [[nodiscard]] std::string realm_below(const Ancestor& inner, const Ancestor& outer) const;

    std::filesystem::path proc_;
    std::map<std::string, Container> known_; ///< by their bare realms
};

} // namespace halo
