#pragma once

#include "worker/instrument/counts.hpp"

namespace halo::worker {

/// A run-time constant that is worth compiling for.
struct Assumption {
    llvm::Value* source;
    std::vector<std::uint64_t> values; ///< one, or a few that together dominate
};

/// `level` is the knob "constants". In an order in which an assumption follows those that dominate it.
std::vector<Assumption> choose_assumptions(const llvm::Function& function, const Counts& counts, int level);

/// Checks each assumed value where it is read, and goes on with the constant. Any other value leads to code
/// that assumes nothing, and adds to the image's first counter.
void specialise(SectionModule& section, const SectionModule::Member& member,
                llvm::ArrayRef<Assumption> assumptions);

} // namespace halo::worker
