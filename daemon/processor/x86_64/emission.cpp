#include "processor/door_code.hpp"
#include "processor/relocations.hpp"
#include "processor/x86_64/parts.hpp"

#include <llvm/ExecutionEngine/JITLink/x86_64.h>

namespace halo::worker::x86_64 {

// rax, r10, r11, the flags and the red zone are free.
const DoorCode& door_code() {
    static constexpr DoorCode code{
        .landing = "endbr64",
        .landing_from_gate = "",
        .jump = "jmp {0}",
        .unless_set = "cmpb $0, halo.pool+{0}(%rip)\nje {1}",
        .set = "movb $1, halo.pool+{0}(%rip)",
        .increment = "incq halo.pool+{0}(%rip)",
        .spend = "subq $1, halo.pool+{0}(%rip)\njns 1f\nmovb $0, halo.pool+{1}(%rip)\n1:",
        // Leaves the key of the page in r10, and the key's place in r11.
        .check_page = R"(
            movq %rsp, %r10
            shrq $12, %r10
            addl %r10d, %r10d
            imull ${0}, %r10d, %r11d
            shrl ${1}, %r11d
            leaq halo.pages(%rip), %rax
            cmpl (%rax,%r11,4), %r10d
            jne {2})",
        .call_judge = "call halo.judge\njne {0}",
        // Sets the zero flag if the page is deep.
        .judge = R"(
            leal 1(%r10), %eax
            leaq halo.pages(%rip), %r10
            cmpl (%r10,%r11,4), %eax
            je 1f
            .irp register, rdi, rsi, rdx, rcx, r8, r9
            pushq %\register
            .cfi_adjust_cfa_offset 8
            .endr
            leal -1(%rax), %edi
            movq %r10, %rsi
            call halo_judge_page
            .irp register, r9, r8, rcx, rdx, rsi, rdi
            popq %\register
            .cfi_adjust_cfa_offset -8
            .endr
            cmpb $1, %al
        1:  ret
            int3)",
        .check_mode =
            {"stmxcsr -4(%rsp)\nmovzwl -4(%rsp), %eax\nandl $0xffc0, %eax\ncmpl $0x1f80, %eax\njne {0}",
             "fnstcw -4(%rsp)\nmovzwl -4(%rsp), %eax\nandl $0x0f3f, %eax\ncmpl $0x033f, %eax\njne {0}"},
        .close_gate = "movb $0, halo.file+{0}(%rip)",
        .set_iterations = "movq ${0}, (%rdi)"};
    return code;
}

const Relocations& relocations() {
    using namespace llvm::jitlink;
    using namespace llvm::jitlink::x86_64;
    using enum Relocations::Plain::Form;
    static constexpr Relocations::Plain plain[] = {{Pointer64, Place},
                                                   {Delta64, Inside},
                                                   {Delta32, Distance},
                                                   {PCRel32, Distance, Fixup::Field::Whole, -4},
                                                   {BranchPCRel32, Call, Fixup::Field::Whole, -4}};
    static constexpr std::pair<Edge::Kind, Edge::Kind> through_slot[] = {
        {RequestGOTAndTransformToDelta32, Delta32},
        {RequestGOTAndTransformToPCRel32GOTLoadRelaxable, PCRel32},
        {RequestGOTAndTransformToPCRel32GOTLoadREXRelaxable, PCRel32}};
    static const Relocations all{.plain = plain,
                                 .through_slot = through_slot,
                                 .pointer = Pointer64,
                                 .stub = {"\xff\x25....", 2, PCRel32, 0}, // jmp *slot(%rip)
                                 .padding = '\xcc',
                                 .apply = [](LinkGraph& graph, Block& block, const Edge& edge) {
                                     return applyFixup(graph, block, edge, nullptr);
                                 }};
    return all;
}

} // namespace halo::worker::x86_64
