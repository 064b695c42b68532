#pragma once

#include "model/status.hpp"

#include <set>

namespace halo {

struct StoredQuarantine {
    Quarantine quarantine;
    std::set<std::string> digests; ///< of the files that had new code in the process

    bool operator==(const StoredQuarantine&) const = default;
};

} // namespace halo
