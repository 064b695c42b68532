#pragma once

#include "model/image.hpp"

#include <sys/types.h>
#include <sys/user.h>

/// What the stress mode needs of the processor that it runs on.
namespace halo::host {

/// Eight bytes of code that stop the thread which runs them, and that no program has.
extern const std::string_view hold_code;
/// ptrace's number for the set of vector registers.
extern const long vector_registers;

std::uint64_t program_counter(const user_regs_struct& registers);
/// After a breakpoint instruction: returns its address, and has the thread go on behind it.
std::uint64_t pass_trap(user_regs_struct& registers);
/// Sets the registers as at the entry of a function that never returns.
void enter(user_regs_struct& registers, std::uint64_t function);
/// In a debug register, which changes no code and concerns no other thread. 0 removes it.
void set_breakpoint(pid_t thread, std::uint64_t address);

/// Code that counts calls in 64 bits and passes them on to `target`. The one after the first `length` runs
/// `hold_code`, and goes back to `gate`. It changes no more registers than a gate.
Image make_meter(std::uint64_t length, std::uint64_t target, std::uint64_t gate);

} // namespace halo::host
