// Attaching runs in whichever thread meets a woken gate: perhaps in a signal handler, inside malloc, or on a
// small stack. So it calls no library, keeps its buffers in static memory, and touches no vector register.
//
// halod checks each system call made here against the process's seccomp filters: see
// daemon/engine/system_calls.cpp.

#include "shim/abi/runtime.hpp"
#include "shim/runtime/blocked_signals.hpp"
#include "shim/runtime/late_unwinder.hpp"
#include "shim/runtime/request.hpp"
#include "shim/runtime/syscall.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <ctime>

using halo::system_call;
using namespace halo::abi;

extern "C" {
Mailbox halo_mailbox asm("__halo_mailbox");
[[gnu::visibility("hidden")]] extern Slots halo_slots asm("__halo_slots_v1");
void halo_attach() asm("__halo_attach");
void halo_notice(Notice notice) asm("__halo_notice_v1");
}

namespace {

constexpr long patience_ns = 15'000'000;
constexpr halo::Request request;

Mailbox order; // the mailbox as it was when the work began
char buffer[512];
constinit halo::LateUnwinder late_unwinder;

long now_ns() {
    timespec time;
    system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void copy(void* to, const void* from, unsigned long size) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

long send_request(long bus) {
    static sockaddr_un address;
    address.sun_family = AF_UNIX;
    copy(address.sun_path, order.socket, sizeof address.sun_path);
    if (const long result = system_call(SYS_connect, bus, &address, sizeof address); result < 0)
        return result;
    copy(buffer, request.bytes, request.size);
    copy(buffer + request.size, order.token, token_size);
    buffer[request.size + token_size] = 0;
    return system_call(SYS_sendto, bus, buffer, request.size + token_size + 1, MSG_NOSIGNAL);
}

/// Anyone on the bus can send descriptors. Only halod can have put the token into them.
bool holds_token(int fd) {
    if (system_call(SYS_pread64, fd, buffer, token_size, 0) != token_size)
        return false;
    for (unsigned i = 0; i < token_size; ++i)
        if (buffer[i] != order.token[i])
            return false;
    return true;
}

long map_regions(int arena, int ring) {
    if (!holds_token(arena) || !holds_token(ring))
        return -EBADMSG;
    const auto ring_at = order.address + order.arena_size;
    const auto total = order.arena_size + order.ring_size + order.scratch_size;
    long result = system_call(SYS_mmap, order.address, total, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1);
    if (result < 0)
        return result;
    result = system_call(SYS_mmap, order.address, order.arena_size, PROT_READ | PROT_EXEC,
                         MAP_SHARED | MAP_FIXED, arena);
    if (result >= 0)
        result = system_call(SYS_mmap, ring_at, order.ring_size, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_FIXED, ring);
    if (result >= 0)
        result = system_call(SYS_madvise, ring_at, order.ring_size, MADV_DONTFORK);
    if (result >= 0)
        result = system_call(SYS_madvise, ring_at + order.ring_size, page_size, MADV_WIPEONFORK);
    if (result < 0)
        system_call(SYS_munmap, order.address, total);
    else
        late_unwinder.add(reinterpret_cast<const ArenaHeader*>(order.address),
                          reinterpret_cast<Scratch*>(ring_at + order.ring_size));
    return result;
}

/// Discards what the bus says until descriptors arrive, so no byte of a reply is ever parsed.
long await_regions(long bus, long deadline) {
    alignas(cmsghdr) static char control[CMSG_SPACE(2 * sizeof(int))];
    const auto* header = reinterpret_cast<const cmsghdr*>(control);
    const auto* fds = reinterpret_cast<const int*>(header + 1);
    static iovec data;
    static msghdr message;
    for (long left = deadline - now_ns(); left > 0; left = deadline - now_ns()) {
        pollfd readable{static_cast<int>(bus), POLLIN, 0};
        if (system_call(SYS_poll, &readable, 1, left / 1'000'000 + 1) <= 0)
            continue;
        data.iov_base = buffer;
        data.iov_len = sizeof buffer;
        message.msg_iov = &data;
        message.msg_iovlen = 1;
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        const long size = system_call(SYS_recvmsg, bus, &message, MSG_CMSG_CLOEXEC);
        if (size <= 0)
            return size < 0 ? size : -ECONNRESET;
        if (message.msg_controllen == 0 || header->cmsg_type != SCM_RIGHTS)
            continue;
        const unsigned long count = (header->cmsg_len - sizeof(cmsghdr)) / sizeof(int);
        const long result = count == 2 ? map_regions(fds[0], fds[1]) : -EMFILE;
        for (unsigned long i = 0; i < count; ++i)
            system_call(SYS_close, fds[i]);
        return result;
    }
    return -ETIMEDOUT;
}

long attach() {
    if (system_call(SYS_getpid) != order.pid)
        return -ESRCH;
    const long deadline = now_ns() + patience_ns;
    const long bus = system_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (bus < 0)
        return bus;
    long result = send_request(bus);
    if (result >= 0)
        result = await_regions(bus, deadline);
    system_call(SYS_close, bus);
    return result;
}

/// Claims the request, unless another thread has, and reports the result of `work`.
void serve(long (*work)()) {
    Attachment state = Attachment::Requested;
    Attachment next = Attachment::Working;
    if (!__atomic_compare_exchange(&halo_mailbox.state, &state, &next, false, __ATOMIC_ACQUIRE,
                                   __ATOMIC_RELAXED))
        return;
    copy(&order, &halo_mailbox, sizeof order);
    const long result = work();
    halo_mailbox.error = result < 0 ? static_cast<int>(-result) : 0;
    next = result < 0 ? Attachment::Failed : Attachment::Attached;
    __atomic_store(&halo_mailbox.state, &next, __ATOMIC_RELEASE);
}

} // namespace

void halo_attach() {
    if (!halo_slots.confinement.is_vetted())
        return serve([] { return -long{EAGAIN}; });
    // A handler must neither see the descriptors nor leave by longjmp while they are open.
    const halo::BlockedSignals blocked;
    serve(attach);
}

void halo_notice(Notice notice) {
    Confinement& confinement = halo_slots.confinement;
    if (notice == Notice::Confining || notice == Notice::Confined)
        __atomic_fetch_add(notice == Notice::Confining ? &confinement.begun : &confinement.ended, 1,
                           __ATOMIC_SEQ_CST);
    else if (notice == Notice::Unwinding)
        late_unwinder.before_use();
    else if (notice == Notice::Loading)
        late_unwinder.around_loading();
}

// A gate jumps to the wake entry with the slots in r10 and its slot's number in r11. The arguments of the
// gated function are live, and nothing above touches those in vector registers.
static_assert(static_cast<int>(Attachment::Requested) == 1 && sizeof(Slots) == 4112 && runtime_version == 1);
#define HALO_HELPER_SLOT(name) ".weak " #name "\n.long " #name "@GOTPCREL\n"
asm(R"(
    .pushsection .text.__halo_wake, "ax", @progbits
    .type __halo_wake, @function
__halo_wake:
    .cfi_startproc
    movq 2048(%r10, %r11, 8), %r11
    cmpb $1, __halo_mailbox(%rip)
    jne 1f
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .endr
    call __halo_attach
    .irp register, r11, r9, r8, rcx, rdx, rsi, rdi
    popq %\register
    .cfi_adjust_cfa_offset -8
    .endr
    # Closes the gate, which the check just before the body names, so it costs nothing more if halod is gone.
1:  movslq -9(%r11), %rax
    movb $0, -5(%r11, %rax)
    jmp *%r11
    .cfi_endproc
    .size __halo_wake, . - __halo_wake

    # A debugger looks for these two names in each file. They are local, so a JIT in the program keeps its own.
    .type __jit_debug_register_code, @function
__jit_debug_register_code:
    .cfi_startproc
    leaq __jit_debug_descriptor(%rip), %rax
    ret
    .cfi_endproc
    .size __jit_debug_register_code, . - __jit_debug_register_code

    .section .data.__halo_debugger, "aw", @progbits
    .balign 8
    .type __jit_debug_descriptor, @object
    .size __jit_debug_descriptor, 24
__jit_debug_descriptor:
    .quad 1, 0, 0

    .irp twin, 0, 1
    .section .text.__halo_twin\twin, "ax", @progbits
__halo_twin\twin:
    ud2
    .endr

    .section .bss.__halo_slots_v1, "aw", @nobits
    .balign 64
    .globl __halo_slots_v1
    .hidden __halo_slots_v1
    .type __halo_slots_v1, @object
    .size __halo_slots_v1, 4112
__halo_slots_v1:
    .zero 4112

    # This object is linked last. Its padding keeps the gates off cache lines that the program writes.
    .section .halo.gate, "awR", @progbits
    .balign 64
    .zero 64

    .section .halo.rt, "aR", @progbits
    .balign 4
    .long 1, __halo_slots_v1 - ., __halo_mailbox - ., __halo_wake - .
)" HALO_HELPERS(HALO_HELPER_SLOT) R"(
    .long __halo_twin0 - ., __halo_twin1 - ., __jit_debug_descriptor - ., __jit_debug_register_code - .
    .popsection
)");
