#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace halo {

/// Returns the bytes of a file at an address, or throws.
using ByteSource = std::function<std::string(std::uint64_t address, std::uint64_t size)>;

/// Limits on one translation unit, uncompressed.
inline constexpr std::uint64_t max_names_size = std::uint64_t{32} << 20;
inline constexpr std::uint64_t max_bitcode_size = std::uint64_t{256} << 20;

/// Both read the untrusted abi::Container at `address`. Damage is an Error.
std::vector<std::string> read_names(const ByteSource& file, std::uint64_t address);
std::string read_bitcode(const ByteSource& file, std::uint64_t address, unsigned llvm_major);

} // namespace halo
