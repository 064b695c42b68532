#pragma once

#include <cstdint>

/// What abi/file.hpp and abi/runtime.hpp leave to the processor. Frozen like those.
///
/// GNU ld has no relocation that puts the distance to a slot, or to an entry of the PLT, into data. So such a
/// link leads to a *witness*: `adrp` and `ldr` for a slot, or `bl` for a call, which is never run. The
/// witness of __stack_chk_guard follows the abi::Runtime.
namespace halo::abi::aarch64 {

inline constexpr char witness_section[] = ".halo.ref";

/// The check at a function's entry. LLVM takes it as data, in which no instruction can name a symbol, so two
/// words follow it: the distances from the first of them to the gate and to the runtime.
inline constexpr std::uint32_t check[] = {
    0xd503245f, //    bti c
    0x10000111, //    adr x17, 1f
    0x980000f0, //    ldrsw x16, 1f
    0xf8706a30, //    ldr x16, [x17, x16]
    0xf2401e1f, //    tst x16, #0xff
    0x540000c0, //    b.eq body
    0x9800008f, //    ldrsw x15, 1f + 4
    0x8b0f0231, //    add x17, x17, x15
    0xd61f0220, //    br x17
}; // 1:
inline constexpr unsigned check_size = sizeof check + 8;

/// Starts a page of any size. No code lies between it and the unwind tables, so halod may replace the page in
/// which their spare entries begin. Otherwise a page of 64 KiB could hold them all.
#define HALO_PAGE_SECTION ".halo.page"
inline constexpr char page_section[] = HALO_PAGE_SECTION;

} // namespace halo::abi::aarch64
