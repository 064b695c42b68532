#include "processor/tracing.hpp"

#include <elf.h>
#include <sys/ptrace.h>

namespace halo::host {

const std::string_view hold_code = "\xcc\x0f\x1f\x80halo"; // int3 and a nop
const long vector_registers = NT_X86_XSTATE;

std::uint64_t program_counter(const user_regs_struct& registers) {
    return registers.rip;
}

std::uint64_t pass_trap(user_regs_struct& registers) {
    return registers.rip - 1;
}

void enter(user_regs_struct& registers, std::uint64_t function) {
    constexpr std::uint64_t red_zone = 128;
    registers.rip = function;
    registers.rsp = ((registers.rsp - red_zone) & ~std::uint64_t{15}) - 8;
}

void set_breakpoint(pid_t thread, std::uint64_t address) {
    ptrace(PTRACE_POKEUSER, thread, offsetof(user, u_debugreg[0]), address);
    ptrace(PTRACE_POKEUSER, thread, offsetof(user, u_debugreg[7]), long{address != 0});
}

Image make_meter(std::uint64_t length, std::uint64_t target, std::uint64_t gate) {
    using namespace std::string_literals;
    const auto word = [](std::uint64_t value) { return std::string(reinterpret_cast<char*>(&value), 8); };
    const auto jump = [&](std::uint64_t to) { return "\x49\xbb" + word(to) + "\x41\xff\xe3"; };
    return {.bytes = "\x41\xbb\x01\x00\x00\x00" // mov $1, %r11d
                     "\xf0\x4c\x0f\xc1\x1d...." // lock xadd %r11, calls(%rip)
                     "\x49\xba"s +              // movabs $length, %r10
                     word(length) +             //
                     "\x4d\x39\xd3"             // cmp %r10, %r11
                     "\x74\x0d" +               // je past the next jump
                     jump(target) +
                     std::string(hold_code) + jump(gate),
            .counters_size = 8,
            .fixups = {{11, true, Fixup::Base::Counters, -4}}};
}

} // namespace halo::host
