// What halo-cc links into each executable and library.
//
// Attaching runs in whichever thread meets a woken gate: perhaps in a signal handler, inside malloc, or on a
// small stack. So it calls no library, keeps its buffers in static memory, and touches no vector register.

#include "shim/abi/runtime.hpp"
#include "shim/abi/file.hpp"
#include "shim/abi/room.hpp"
#include "shim/processor/entries.hpp"
#include "shim/runtime/attacher.hpp"
#include "shim/runtime/blocked_signals.hpp"
#include "shim/runtime/own_thread.hpp"

using halo::system_call;
using namespace halo::abi;

extern "C" {
Mailbox halo_mailbox asm("__halo_mailbox");
[[gnu::visibility("hidden")]] extern char halo_room_start[] asm("__start_" HALO_ROOM_SECTION);
[[gnu::visibility("hidden")]] extern char halo_room_end[] asm("__stop_" HALO_ROOM_SECTION);
void halo_start() asm("__halo_start");
void halo_wake() asm("__halo_wake");
void halo_notice(Notice notice) asm(HALO_NOTICE_SYMBOL);
}

namespace {

/// A loader makes the room writable, so it counts as committed memory, and mlockall() would fill it. Beyond
/// this size that is worth a system call.
constexpr std::uint64_t largest_writable_room = 4 << 20;

Request& request = halo_mailbox.request;
halo::Attacher attacher;
std::uint32_t holds_begun;
std::uint32_t holds_ended;
bool room_is_used;

template <typename Value>
Value load(const Value& shared) {
    Value value;
    __atomic_load(&shared, &value, __ATOMIC_SEQ_CST);
    return value;
}

bool advance(Attachment from, Attachment to) {
    return __atomic_compare_exchange(&request.state, &from, &to, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/// The gates then cost nothing more, even if halod is gone.
void stop_waking() {
    auto* gates = reinterpret_cast<std::uint8_t*>(request.gates.address);
    for (std::uint64_t at = 0; at < request.gates.size; at += sizeof(std::uint64_t))
        if (__atomic_load_n(gates + at, __ATOMIC_RELAXED) & Waking)
            __atomic_fetch_and(gates + at, ~Waking, __ATOMIC_RELAXED);
}

/// Until go_on(), no thread of this module attaches. In the child of a fork, one that was doing so is gone.
void hold_off() {
    __atomic_fetch_add(&holds_begun, 1, __ATOMIC_SEQ_CST);
    for (std::uint64_t spins = 32 * request.spins; spins && load(request.state) == Attachment::Working;
         --spins)
        halo::spin_once();
}

void go_on() {
    __atomic_fetch_add(&holds_ended, 1, __ATOMIC_SEQ_CST);
}

long attach() {
    return attacher.attach();
}

/// Returns the state in which the request ends.
Attachment knock() {
    const std::uint32_t holds = load(holds_ended);
    const std::uint64_t most_spins = request.spins;
    std::uint64_t spins = 0;
    for (; load(request.permit) == Permit::None && spins < most_spins; ++spins)
        halo::spin_once();
    const Permit permit = load(request.permit);
    // hold_off() waits while the state is Working, so nothing that it guards comes after the last test.
    if (permit == Permit::None || permit == Permit::Refused ||
        !advance(Attachment::Knocking, Attachment::Working) || load(holds_begun) != holds)
        return Attachment::Missed;
    __atomic_store_n(&room_is_used, true, __ATOMIC_SEQ_CST);

    // A handler must neither see the descriptors nor leave by longjmp while they are open.
    const halo::BlockedSignals blocked;
    attacher.prepare(request, patience_ns - static_cast<long>(knock_ns * spins / (most_spins + 1)));
    const long result = permit == Permit::Alone ? attach() : halo::in_own_thread<attach>();
    request.error = result < 0 ? static_cast<int>(-result) : 0;
    return result < 0 ? Attachment::Failed : Attachment::Attached;
}

} // namespace

void halo_start() {
    constexpr std::uint64_t page_size = halo::largest_page_size;
    const auto start = (reinterpret_cast<std::uint64_t>(halo_room_start) + page_size - 1) & -page_size;
    const auto end = reinterpret_cast<std::uint64_t>(halo_room_end) & -page_size;
    hold_off();
    if (end - start > largest_writable_room && !load(room_is_used))
        system_call(SYS_mmap, start, end - start, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
    go_on();
    halo_mailbox.load = Load::at(halo::ticks());
}

void halo_wake() {
    if (load(request.state) != Attachment::Requested || !advance(Attachment::Requested, Attachment::Knocking))
        return;
    Attachment outcome = knock();
    stop_waking();
    __atomic_store(&request.state, &outcome, __ATOMIC_RELEASE);
}

void halo_notice(Notice notice) {
    if (notice == Notice::LosingClock)
        __atomic_store_n(&halo_mailbox.lacks_clock, 1, __ATOMIC_SEQ_CST);
    // A filter can reach other threads too.
    if (notice == Notice::Confining)
        hold_off();
    if (notice == Notice::Confined)
        go_on();
}

static_assert(Waking == 2 && runtime_version == 2);
#define HALO_HELPER_SLOT(name) "halo_helper " #name "\n"
asm(HALO_ENTRY_MACROS R"(
    .macro halo_entry name, guarded
    .globl \name
    .hidden \name
    .type \name, @function
    .balign 16
\name:
    .cfi_startproc
    halo_divert \guarded
    .cfi_endproc
    .size \name, . - \name
    .endm

    .pushsection .text.__halo_divert, "ax", @progbits
    halo_entry )" HALO_DIVERT_SYMBOL R"(, 0
    halo_entry )" HALO_GUARDED_DIVERT_SYMBOL R"(, 1

    # A debugger looks for these two names in each file. They are local, so a JIT in the program keeps its own.
    .type __jit_debug_register_code, @function
__jit_debug_register_code:
    .cfi_startproc
    halo_hooks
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
    halo_trap
    .endr

    # Before the module's other constructors, which may do its work.
    .section .init_array.00000, "aw", @init_array
    .balign 8
    .quad __halo_start

    # This object is linked last. Its padding keeps the gates off cache lines that the program writes.
    .section )" HALO_GATE_SECTION R"(, "awR", @progbits
    .balign 64
    .zero 64

    .section )" HALO_RUNTIME_SECTION R"(, "aR", @progbits
    .balign 4
    .long 2, __start_halo_room - ., __stop_halo_room - ., __halo_mailbox - ., __halo_witness - .
)" HALO_HELPERS(HALO_HELPER_SLOT) R"(
    .long __halo_twin0 - ., __halo_twin1 - ., __jit_debug_descriptor - ., __jit_debug_register_code - .
    halo_rest
    .popsection
)" HALO_ROOM("2097152", "1024", "", ""));
