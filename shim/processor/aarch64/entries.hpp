#pragma once

#include "shim/processor/aarch64/file.hpp"

// The gate's word is in x16. An indirect branch through x16 or x17 may land where a call may.
#define HALO_ENTRY_MACROS                                                                                    \
    R"(
    .macro halo_divert guarded
    bti c
    tbnz x16, #1, 2f
1:  lsr x16, x16, #8
    br x16
    .if \guarded
    dsb sy
    isb
    .endif
2:  paciasp
    .cfi_negate_ra_state
    stp x29, x30, [sp, #-96]!
    .cfi_def_cfa_offset 96
    .cfi_offset x29, -96
    .cfi_offset x30, -88
    mov x29, sp
    stp x0, x1, [sp, #16]
    stp x2, x3, [sp, #32]
    stp x4, x5, [sp, #48]
    stp x6, x7, [sp, #64]
    stp x8, x16, [sp, #80]
    bl __halo_wake
    ldp x0, x1, [sp, #16]
    ldp x2, x3, [sp, #32]
    ldp x4, x5, [sp, #48]
    ldp x6, x7, [sp, #64]
    ldp x8, x16, [sp, #80]
    ldp x29, x30, [sp], #96
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    autiasp
    .cfi_negate_ra_state
    b 1b
    .endm

    // With two registers, no linker rewrites these pairs.
    .macro halo_hooks
    bti c
    adrp x0, __jit_debug_descriptor
    add x1, x0, :lo12:__jit_debug_descriptor
    ret
__halo_witness:
    adrp x0, __halo_mailbox
    add x1, x0, :lo12:__halo_mailbox
    .endm

    .macro halo_slot name
    .weak \name
    adrp x0, :got:\name
    ldr x1, [x0, :got_lo12:\name]
    .endm

    .macro halo_helper name
    .long .Lslot\name - .
    .subsection 1
.Lslot\name:
    halo_slot \name
    .subsection 0
    .endm

    .macro halo_trap
    brk #1
    .endm

    .macro halo_rest
    halo_slot __stack_chk_guard
    .section )" HALO_PAGE_SECTION R"(, "aR", @progbits
    .balign 65536
    .zero 1
    .endm
)"
