// A thread can be killed at any moment. A request about it then fails, and its end is the next event, so no
// result of such a request needs a check.

#include "stress/tracer.hpp"

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/kernel_facts.hpp"
#include "processor/tracing.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace halo::stress {
namespace {

using Kind = Tracer::Event::Kind;

constexpr long options =
    PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
constexpr std::size_t most_vector_bytes = 16 << 10;

user_regs_struct registers_of(pid_t thread) {
    user_regs_struct registers{};
    iovec bytes{&registers, sizeof registers};
    ptrace(PTRACE_GETREGSET, thread, long{NT_PRSTATUS}, &bytes);
    return registers;
}

void set_registers(pid_t thread, user_regs_struct registers) {
    iovec bytes{&registers, sizeof registers};
    ptrace(PTRACE_SETREGSET, thread, long{NT_PRSTATUS}, &bytes);
}

/// 0 for a static program, which has not relocated itself by then.
std::uint64_t entry_point(pid_t process) try {
    auto values = auxiliary_vector(process);
    return values[AT_BASE] != 0 ? values[AT_ENTRY] : 0;
} catch (const Error&) {
    return 0;
}

bool is_fault(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP;
}

} // namespace

Tracer::Tracer(pid_t ancestor) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    check(sigprocmask(SIG_BLOCK, &set, nullptr), "block signals");
    child_signals_ = Descriptor(check(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "catch signals"));
    check(ptrace(PTRACE_SEIZE, ancestor, 0L, options), "trace the command, as --stress must");
}

std::optional<Tracer::Event> Tracer::next() {
    for (signalfd_siginfo info; read(child_signals_.get(), &info, sizeof info) > 0;) {
    }
    // __WCLONE matches all that are traced, and leaves the workers to their owner.
    int status = 0;
    for (pid_t thread = 0; (thread = waitpid(-1, &status, WNOHANG | __WCLONE)) > 0;)
        if (const std::optional<Event> event = interpret(thread, status))
            return event;
    return std::nullopt;
}

std::optional<Tracer::Event> Tracer::interpret(pid_t thread, int status) {
    if (!WIFSTOPPED(status)) {
        detours_.erase(thread);
        return Event{
            .kind = Kind::Gone, .thread = thread, .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
    }
    const int event = status >> 16;
    if (event == 0)
        return on_signal(thread, WSTOPSIG(status));
    if (event == PTRACE_EVENT_EXIT)
        return Event{.kind = Kind::Exiting, .thread = thread};
    if (event == PTRACE_EVENT_EXEC) {
        detours_.erase(thread);
        // With no tracer, `hold_code` would kill it anyway.
        ptrace(PTRACE_SETOPTIONS, thread, 0L, options | PTRACE_O_EXITKILL);
        host::set_breakpoint(thread, entry_point(thread));
        resume(thread);
        return Event{.kind = Kind::Gone, .thread = thread};
    }
    const bool job_control = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    ptrace(job_control ? PTRACE_LISTEN : PTRACE_CONT, thread, 0L, 0L);
    return std::nullopt;
}

std::optional<Tracer::Event> Tracer::on_signal(pid_t thread, int signal) {
    if (!is_fault(signal)) {
        resume(thread, signal);
        return std::nullopt;
    }
    siginfo_t info{};
    ptrace(PTRACE_GETSIGINFO, thread, 0L, &info);
    if (signal == SIGTRAP && info.si_code == TRAP_HWBKPT) {
        host::set_breakpoint(thread, 0);
        auto detour = detours_.extract(thread);
        if (!detour)
            return Event{.kind = Kind::Started, .thread = thread};
        Saved& saved = detour.mapped();
        iovec vectors{saved.vectors.data(), saved.vectors.size()};
        set_registers(thread, saved.registers);
        ptrace(PTRACE_SETREGSET, thread, host::vector_registers, &vectors);
        ptrace(PTRACE_SETSIGMASK, thread, sizeof saved.signal_mask, &saved.signal_mask);
        return Event{.kind = Kind::Returned, .thread = thread};
    }
    user_regs_struct registers = registers_of(thread);
    const std::uint64_t address = host::program_counter(registers);
    if (signal != SIGTRAP ||
        ptrace(PTRACE_PEEKTEXT, thread, host::pass_trap(registers), 0L) != read_at<long>(host::hold_code, 0))
        return Event{.kind = Kind::Faulted, .thread = thread, .address = address, .signal = signal};
    set_registers(thread, registers);
    return Event{.kind = Kind::Held, .thread = thread, .address = address};
}

void Tracer::resume(pid_t thread, int signal) {
    ptrace(PTRACE_CONT, thread, 0L, long{signal});
}

void Tracer::detour(pid_t thread, std::uint64_t from, std::uint64_t until) {
    Saved& saved = detours_[thread];
    saved.vectors.resize(most_vector_bytes);
    iovec vectors{saved.vectors.data(), saved.vectors.size()};
    saved.registers = registers_of(thread);
    ptrace(PTRACE_GETREGSET, thread, host::vector_registers, &vectors);
    ptrace(PTRACE_GETSIGMASK, thread, sizeof saved.signal_mask, &saved.signal_mask);
    saved.vectors.resize(vectors.iov_len);

    // A signal handler could come to `until` first.
    const std::uint64_t all_but_traps = ~(std::uint64_t{1} << (SIGTRAP - 1));
    user_regs_struct registers = saved.registers;
    host::enter(registers, from);
    ptrace(PTRACE_SETSIGMASK, thread, sizeof all_but_traps, &all_but_traps);
    set_registers(thread, registers);
    host::set_breakpoint(thread, until);
    resume(thread);
}

} // namespace halo::stress
