#pragma once

#include "dice.hpp"

#include <array>

namespace halo {

/// The C source of a program. Calls mostly lead to later files, and any tail of them can be a shared library.
struct LinkedSource {
    std::string declarations;
    std::array<std::string, 4> files;
    /// With link-time optimization there is no border between files, so nothing may rely on one.
    bool has_borders = true;
    /// Conversions to __bf16 need a run-time library that has them.
    bool has_bfloat = false;
};

/// Kernels of one kind keep to its operations, so that a function which Halo declines hides no other kind.
inline constexpr std::array kernel_kinds = {"arithmetic", "sum", "extreme", "choice", "libm",  "power",
                                            "conversion", "pun", "wrap",    "static", "table", "bits"};

/// Starts each file with statics that have the same names as the other files', and other values.
void add_statics(LinkedSource& source, Dice dice);

/// Adds `void NAME(struct call*)` of linked.h to one file, and what it calls to later ones.
void add_kernel(LinkedSource& source, const std::string& kind, const std::string& name, Dice dice);

} // namespace halo
