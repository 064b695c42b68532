#include "processor/aarch64/parts.hpp"
#include "processor/door_code.hpp"
#include "processor/relocations.hpp"

#include <llvm/ExecutionEngine/JITLink/aarch64.h>

namespace halo::worker::aarch64 {

// x9 to x17 and the flags are free. No load or store follows an `adrp`; see machine_passes.cpp.
#define HALO_POOL "adrp x16, halo.pool\nadd x16, x16, :lo12:halo.pool\n"

const DoorCode& door_code() {
    static constexpr DoorCode code{
        .landing = "bti c",
        .landing_from_gate = "bti c",
        .jump = "b {0}",
        .unless_set = HALO_POOL "ldrb w17, [x16, #{0}]\ncbz w17, {1}",
        .set = HALO_POOL "mov w17, #1\nstrb w17, [x16, #{0}]",
        .increment = HALO_POOL "ldr x17, [x16, #{0}]\nadd x17, x17, #1\nstr x17, [x16, #{0}]",
        .spend = HALO_POOL "ldr x17, [x16, #{0}]\nsubs x17, x17, #1\nstr x17, [x16, #{0}]\n"
                           "b.pl 1f\nstrb wzr, [x16, #{1}]\n1:",
        // Leaves the key of the page in w14, its entry in w17, and the table in x16.
        .check_page = R"(
            mov x14, sp
            lsr x14, x14, #12
            lsl w14, w14, #1
            movz w17, #:abs_g1:{0}
            movk w17, #:abs_g0_nc:{0}
            mul w17, w14, w17
            lsr w17, w17, #{1}
            adrp x16, halo.pages
            add x16, x16, :lo12:halo.pages
            ldr w17, [x16, x17, lsl #2]
            cmp w17, w14
            b.ne {2})",
        // The link register is the caller's, so the way back is in x15.
        .call_judge = "adr x15, 1f\nb halo.judge\n1: bti j\nb.ne {0}",
        // Sets the zero flag if the page is deep.
        .judge = R"(
            add w13, w14, #1
            cmp w17, w13
            b.eq 1f
            paciasp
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
            stp x8, x15, [sp, #80]
            mov w0, w14
            mov x1, x16
            bl halo_judge_page
            and w0, w0, #1
            cmp w0, #1
            ldp x0, x1, [sp, #16]
            ldp x2, x3, [sp, #32]
            ldp x4, x5, [sp, #48]
            ldp x6, x7, [sp, #64]
            ldp x8, x15, [sp, #80]
            ldp x29, x30, [sp], #96
            .cfi_def_cfa_offset 0
            .cfi_restore x29
            .cfi_restore x30
            autiasp
            .cfi_negate_ra_state
        1:  br x15
            brk #1)",
        .check_mode = {"mrs x16, fpcr\ncbnz x16, {0}", ""},
        .close_gate = "adrp x16, halo.file+{0}\nadd x16, x16, :lo12:halo.file+{0}\nstrb wzr, [x16]",
        .set_iterations = "movz x16, #:abs_g3:{0}\nmovk x16, #:abs_g2_nc:{0}\nmovk x16, #:abs_g1_nc:{0}\n"
                          "movk x16, #:abs_g0_nc:{0}\nstr x16, [x0]"};
    return code;
}

const Relocations& relocations() {
    using namespace llvm::jitlink;
    using namespace llvm::jitlink::aarch64;
    using enum Relocations::Plain::Form;
    static constexpr Relocations::Plain plain[] = {{Pointer64, Place},
                                                   {Page21, Place, Fixup::Field::Page},
                                                   {PageOffset12, Place, Fixup::Field::InPage},
                                                   {Branch26PCRel, Call, Fixup::Field::Shortcut},
                                                   {Delta32, Distance},
                                                   {Delta64, Inside},
                                                   {ADRLiteral21, Inside},
                                                   {LDRLiteral19, Inside},
                                                   {CondBranch19PCRel, Inside},
                                                   {TestAndBranch14PCRel, Inside}};
    static constexpr std::pair<Edge::Kind, Edge::Kind> through_slot[] = {
        {RequestGOTAndTransformToPage21, Page21},
        {RequestGOTAndTransformToPageOffset12, PageOffset12},
        {RequestGOTAndTransformToDelta32, Delta32}};
    // As an entry of the PLT does, this leaves the slot's address in x16, for the loader to bind it lazily.
    static constexpr std::uint32_t stub[] = {0x58000090, // ldr x16, =slot
                                             0xf9400211, // ldr x17, [x16]
                                             0xd61f0220, // br x17
                                             0xd4200020, // brk #1
                                             0,          0};
    static const Relocations all{
        .plain = plain,
        .through_slot = through_slot,
        .pointer = Pointer64,
        .stub = {{reinterpret_cast<const char*>(stub), sizeof stub}, 16, Pointer64, 0},
        .padding = 0,
        .apply = [](LinkGraph& graph, Block& block, const Edge& edge) {
            return applyFixup(graph, block, edge, nullptr);
        }};
    return all;
}

} // namespace halo::worker::aarch64
