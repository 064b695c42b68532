#pragma once

// The gate's word is in r11.
#define HALO_ENTRY_MACROS                                                                                    \
    R"(
    .macro halo_divert guarded
    testb $2, %r11b
    jnz 2f
1:  shrq $8, %r11
    .if \guarded
    call 4f
3:  pause
    lfence
    jmp 3b
    .cfi_adjust_cfa_offset 8
4:  movq %r11, (%rsp)
    ret
    .cfi_adjust_cfa_offset -8
    .else
    notrack jmp *%r11
    .endif
2:  .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .endr
    call __halo_wake
    .irp register, r11, r9, r8, rcx, rdx, rsi, rdi
    popq %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp 1b
    .endm

    .macro halo_hooks
    endbr64
    leaq __jit_debug_descriptor(%rip), %rax
    ret
__halo_witness:
    leaq __halo_mailbox(%rip), %rax
    .endm

    .macro halo_helper name
    .weak \name
    .long \name@GOTPCREL
    .endm

    .macro halo_trap
    ud2
    .endm

    .macro halo_rest
    .endm
)"
