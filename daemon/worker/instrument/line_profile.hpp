#pragma once

#include "worker/instrument/counts.hpp"

namespace halo::worker {

/// The counts of these members by their lines of source, as text that clang's -fprofile-sample-use reads.
/// Several such texts may be joined. Members that were built without -g are left out.
std::string line_profile(const SectionModule& section, llvm::ArrayRef<SectionModule::Member> members,
                         const Counts& counts);

} // namespace halo::worker
