// Sizes that hold on every machine, for C++ and for the eBPF programs.
#pragma once

enum { HALO_LEAST_PAGE_BYTES = 4096 };

#ifdef __cplusplus
namespace halo::abi {

inline constexpr unsigned least_page_size = HALO_LEAST_PAGE_BYTES;
/// With pages of that size.
inline constexpr unsigned long huge_page_size = 2 << 20;
inline constexpr unsigned cache_line = 64;

} // namespace halo::abi
#endif
