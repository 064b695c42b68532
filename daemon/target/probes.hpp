#pragma once

#include "elf/records.hpp"
#include "model/image.hpp"

#include <span>

namespace halo {

/// For each function in turn, code that counts a call in 32 bits and goes on to the function's body. It
/// closes its gate at `limit`, so its cost is bounded with or without halod. They lie host::probe_size apart.
Image make_probes(std::span<const FunctionRecord* const> functions, std::uint32_t limit);

} // namespace halo
