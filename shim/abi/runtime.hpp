#pragma once

#include "shim/abi/machine.h"

#include <cstdint>

/// The runtime that halo-cc links into every executable and shared library, as halod sees it. Frozen like
/// abi/file.hpp: a change needs a new version.
namespace halo::abi {

// The runtime's assembly needs these names as literals.
#define HALO_RUNTIME_SECTION ".halo.rt"
#define HALO_DIVERT_SYMBOL "__halo_divert_v2"
#define HALO_GUARDED_DIVERT_SYMBOL "__halo_guarded_divert_v2"
#define HALO_NOTICE_SYMBOL "__halo_notice_v2"

inline constexpr char runtime_section[] = HALO_RUNTIME_SECTION;
inline constexpr char divert_symbol[] = HALO_DIVERT_SYMBOL;
/// The same with no indirect jump, for a build with retpolines. On AArch64 it bars speculation past its jump.
inline constexpr char guarded_divert_symbol[] = HALO_GUARDED_DIVERT_SYMBOL;
inline constexpr char notice_symbol[] = HALO_NOTICE_SYMBOL;
inline constexpr std::uint32_t runtime_version = 2;

/// Functions that new code may need though no source names them. The runtime refers to them weakly.
// clang-format off
#define HALO_HELPERS(X) \
    X(memcpy) X(memmove) X(memset) X(memcmp) X(__divti3) X(__udivti3) X(__modti3) X(__umodti3) \
    X(__stack_chk_fail) X(_Unwind_Resume)
// clang-format on
#define HALO_HELPER_NAME(name) #name,
inline constexpr const char* helper_names[] = {HALO_HELPERS(HALO_HELPER_NAME)};
#undef HALO_HELPER_NAME
inline constexpr unsigned helper_count = sizeof(helper_names) / sizeof(*helper_names);

/// The content of the runtime's section. Each offset counts from its own field.
struct Runtime {
    std::uint32_t version;
    std::int32_t room[2]; ///< the start and the end of abi/room.hpp's section
    std::int32_t mailbox;
    std::int32_t witness;                    ///< an instruction that only loads the mailbox's address
    std::int32_t helper_slots[helper_count]; ///< words that hold a helper's address, or 0
    std::int32_t twins[2];      ///< two functions that have one address if the linker folds identical code
    std::int32_t debugger_list; ///< see abi/debugger.hpp
    std::int32_t debugger_hook; ///< a function that only loads the list's address
};

/// What a program's own code tells the runtime, by calling `notice_symbol`, of things that halod would learn
/// too late.
enum class Notice : std::uint32_t {
    None,
    Confining, ///< it is about to install a seccomp filter
    Confined,
    LosingClock, ///< it is about to give up the time-stamp counter, as seccomp's strict mode does
};

/// Attaching takes system calls, which a seccomp filter may punish with death. So a thread first knocks, and
/// spins while halod checks its filters: it cannot gain one in between.
enum class Attachment : std::uint8_t {
    Idle,
    Requested, ///< halod writes this, after all other fields
    Knocking,  ///< the runtime writes this and all below
    Working,
    Attached,
    Failed,
    Missed, ///< nobody answered the knock in time
};

/// halod's answer to a knock.
enum class Permit : std::uint8_t {
    None,
    Refused,
    Alone,     ///< the process has one thread
    InAThread, ///< others could fork or close descriptors, so a new thread with a table of its own attaches
};

inline constexpr unsigned token_size = 32;

struct Region {
    std::uint64_t address;
    std::uint64_t size;
};

/// The longest that a knock and the attach after it may take together.
inline constexpr long patience_ns = 15'000'000;
/// The part of that which the knock may take.
inline constexpr long knock_ns = 8'000'000;

/// All regions replace memory that the module already has, so the process's address space does not grow.
struct Request {
    Attachment state;
    Permit permit;
    std::int32_t error;  ///< errno, written by the runtime before Failed
    std::int64_t pid;    ///< in the process's own namespace; a child that inherits the request ignores it
    std::uint64_t spins; ///< that take `knock_ns`
    Region gates;        ///< whose wake bits the runtime clears when it is done
    Region arena;        ///< shared, read and execute, from the start of the first descriptor
    Region table;        ///< private and read-only, from that descriptor after the arena; see abi/room.hpp
    Region ring;         ///< shared and writable, from the second descriptor
    Region scratch;      ///< private; its last `largest_page_size` bytes are wiped in the child of a fork
    std::int32_t table_protection; ///< the arena gets `guarded_code` if this has it
    char token[token_size];        ///< sent to Attach; the arena and the ring both start with it
    char socket[108];              ///< path of the bus
};

/// Tells one load of a module from every other, and from whatever else may come to lie at its address.
struct Load {
    std::uint64_t time;
    std::uint64_t seal;

    static constexpr Load at(std::uint64_t time) { return {time, time ^ 0x68616c6f'4c6f6164}; }
    bool operator==(const Load&) const = default;
};

struct Mailbox {
    Load load; ///< the runtime's constructor sets this
    std::uint8_t lacks_clock;
    Request request;
};

/// The start of every arena. An arena's code is in use for as long as its module is, so a later arena takes
/// only the part of the module's room that lies between these two addresses.
struct ArenaStart {
    char token[token_size];
    std::uint64_t code_end;
    std::uint64_t data_start;
};

} // namespace halo::abi
