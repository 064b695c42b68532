#pragma once

namespace halo::abi {

/// Where Halo's internal parts lie, under the prefix of an installation.
inline constexpr char parts_directory[] = "lib/halo";

} // namespace halo::abi
