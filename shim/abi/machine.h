// Sizes that hold on every x86-64 machine, for C++ and for the eBPF programs.
#pragma once

enum { HALO_PAGE_BYTES = 4096 };

#ifdef __cplusplus
namespace halo::abi {

inline constexpr unsigned page_size = HALO_PAGE_BYTES;
inline constexpr unsigned long huge_page_size = 2 << 20;
inline constexpr unsigned cache_line = 64;

} // namespace halo::abi
#endif
