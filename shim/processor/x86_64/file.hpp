#pragma once

/// What abi/file.hpp leaves to the processor. Frozen like that.
namespace halo::abi::x86_64 {

/// How the check at a function's entry starts: `mov gate(%rip), %r11`, up to the displacement.
inline constexpr char gate_load[] = "\x4c\x8b\x1d";
/// `endbr64`, which stands before and after the check in a build with branch protection.
inline constexpr char gate_landing[] = "\xf3\x0f\x1e\xfa";

} // namespace halo::abi::x86_64
