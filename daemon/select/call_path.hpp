#pragma once

#include "attach/instance.hpp"
#include "select/context_tree.hpp"

namespace halo {

/// What one sampled stack holds of one module.
struct CallPath {
    std::vector<FunctionId> functions; ///< the outermost first
    bool ends_elsewhere = false;       ///< the sample fell in code for which this module has no IR
    bool ends_in_new_code = false;
    std::vector<const PlacedCode::Entry*> versions;
};

/// `stack` is the program counters of a sample of the instance's process, leaf first.
CallPath call_path(const Instance& instance, std::span<const std::uint64_t> stack);

} // namespace halo
