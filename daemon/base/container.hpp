#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace halo {

/// A container, or a sandbox with a PID namespace of its own. Whoever owns it has chosen its names.
struct Container {
    std::string name;  ///< NAMESPACE/POD/CONTAINER under Kubernetes; empty if no known runtime has started it
    std::string image; ///< as it was named at the start; empty if that is not known
    uid_t owner = 0;   ///< who has started it
    /// Containers share code, and so sampled values, only if this is equal. It is part of the store's keys.
    std::string realm;
    bool is_undescribed = false; ///< its runtime's files could not be read, so it may have other names

    /// What it has in common with the others of its realm, for people.
    [[nodiscard]] std::string kind() const { return !image.empty() ? image : title(); }
    [[nodiscard]] std::string title() const { return name.empty() ? "unnamed" : name; }
};

inline std::optional<std::string> kind_of(const std::optional<Container>& container) {
    return container ? std::optional(container->kind()) : std::nullopt;
}

} // namespace halo
