#include "processor/tracing.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <array>
#include <utility>

namespace halo::host {

const std::string_view hold_code = "\x20\x0c\x2d\xd4\x9f\x8d\x8d\x52"; // brk, and a move into wzr
const long vector_registers = NT_PRFPREG;

std::uint64_t program_counter(const user_regs_struct& registers) {
    return registers.pc;
}

std::uint64_t pass_trap(user_regs_struct& registers) {
    return std::exchange(registers.pc, registers.pc + 4);
}

void enter(user_regs_struct& registers, std::uint64_t function) {
    constexpr std::uint64_t kind_of_last_branch = 3 << 10;
    registers.pc = function;
    registers.pstate &= ~kind_of_last_branch;
}

void set_breakpoint(pid_t thread, std::uint64_t address) {
    constexpr std::uint64_t whole_instruction_in_user_mode = 0xf << 5 | 2 << 1;
    // The start of the kernel's user_hwdebug_state: a word that it ignores, an address and its control.
    std::array<std::uint64_t, 3> state{0, address, whole_instruction_in_user_mode | (address != 0 ? 1 : 0)};
    iovec bytes{state.data(), sizeof state};
    ptrace(PTRACE_SETREGSET, thread, long{NT_ARM_HW_BREAK}, &bytes);
}

Image make_meter(std::uint64_t length, std::uint64_t target, std::uint64_t gate) {
    const auto bytes = [](const auto& words) {
        return std::string(reinterpret_cast<const char*>(&words), sizeof words);
    };
    const std::uint32_t before[] = {
        0xd503245f, //    bti c
        0x580001f0, //    ldr x16, =calls
        0xc85f7e11, // 1: ldxr x17, [x16]
        0x9100062f, //    add x15, x17, #1
        0xc80e7e0f, //    stxr w14, x15, [x16]
        0x35ffffae, //    cbnz w14, 1b
        0x58000190, //    ldr x16, =length
        0xeb10023f, //    cmp x17, x16
        0x54000060, //    b.eq 2f
        0x58000170, //    ldr x16, =target
        0xd61f0200, //    br x16
    }; // 2:
    const std::uint32_t after[] = {0x58000130, //    ldr x16, =gate
                                   0xd61f0200, //    br x16
                                   0};
    const std::uint64_t constants[] = {0, length, target, gate};
    return {.bytes = bytes(before) + std::string(hold_code) + bytes(after) + bytes(constants),
            .counters_size = 8,
            .fixups = {{64, false, Fixup::Base::Counters}}};
}

} // namespace halo::host
