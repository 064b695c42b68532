#pragma once

#include "model/configuration.hpp"

#include <cstdint>
#include <optional>
#include <set>

namespace halo {

/// One order of an operator about a section.
struct Decree {
    enum class Kind : std::uint8_t { Pin, Ban, Lift };

    Kind kind = Kind::Lift;
    Configuration configuration; ///< of the winner
};

/// The orders that stand for a section.
struct Ruling {
    std::optional<Configuration> pinned; ///< no other may run
    std::set<Configuration> banned;

    void apply(const Decree& decree) {
        if (decree.kind == Decree::Kind::Lift) {
            *this = {};
        } else if (decree.kind == Decree::Kind::Pin) {
            banned.erase(pinned.emplace(decree.configuration));
        } else {
            banned.insert(decree.configuration);
            if (pinned == decree.configuration)
                pinned.reset();
        }
    }

    [[nodiscard]] bool allows(const Configuration& configuration) const {
        return !banned.contains(configuration) && pinned.value_or(configuration) == configuration;
    }

    bool operator==(const Ruling&) const = default;
};

/// By subject; see Fleet.
using RulingMap = std::map<std::string, Ruling>;

} // namespace halo
