#pragma once

#include "worker/extract/lines.hpp"

namespace halo::worker {

/// Where the linker put an object's sections in the image, by where they start in the object.
using SectionStarts = std::map<std::size_t, std::uint32_t>;

/// The symbols and the DWARF of an object that has been linked. The entry gets the name `entry`. Without
/// `lines`, there are only symbols.
DebugInfo read_debug_info(llvm::StringRef object, const SectionStarts& starts, const std::string& entry,
                          const Lines* lines);

} // namespace halo::worker
