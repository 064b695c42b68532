#pragma once

#include <cstdint>

/// The runtime that halo-cc links into every executable and shared library, as halod sees it. Frozen like
/// abi/file.hpp: a change needs a new version.
namespace halo::abi {

inline constexpr char runtime_section[] = ".halo.rt";
inline constexpr char slots_symbol[] = "__halo_slots_v1";
inline constexpr char notice_symbol[] = "__halo_notice_v1";
inline constexpr std::uint32_t runtime_version = 1;

/// Functions that new code may need though no source names them. The runtime refers to them weakly.
// clang-format off
#define HALO_HELPERS(X) \
    X(memcpy) X(memmove) X(memset) X(memcmp) X(__divti3) X(__udivti3) X(__modti3) X(__umodti3) \
    X(__stack_chk_fail) X(_Unwind_Resume) X(__register_frame_info) X(__cxa_get_globals)
// clang-format on
#define HALO_HELPER_NAME(name) #name,
inline constexpr const char* helper_names[] = {HALO_HELPERS(HALO_HELPER_NAME)};
#undef HALO_HELPER_NAME
inline constexpr unsigned helper_count = sizeof(helper_names) / sizeof(*helper_names);

/// The content of the runtime's section. Each offset counts from its own field.
struct Runtime {
    std::uint32_t version;
    std::int32_t slots;
    std::int32_t mailbox;
    std::int32_t wake;                       ///< a slot entry that serves the mailbox and closes the gate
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
    Unwinding, ///< it is about to make a call for which glibc loads the unwinder
    Loading,   ///< it has loaded a library, or is about to unload one
};

/// Counts the seccomp filters that a module has installed.
struct Confinement {
    std::uint32_t begun;
    std::uint32_t ended;
    std::uint32_t vetted; ///< halod writes this: `ended`, as it was before halod last checked the filters

    /// Whether Halo's code in the process may make a system call.
    [[nodiscard]] bool is_vetted() const {
        return __atomic_load_n(&begun, __ATOMIC_RELAXED) == __atomic_load_n(&vetted, __ATOMIC_RELAXED);
    }
};

/// Where in the wake entry the instruction lies that compares the mailbox's state.
inline constexpr unsigned wake_check_offset = 8;

inline constexpr unsigned slot_count = 256;

/// A gate is one byte: 0 runs the function's own body, and n jumps to `entry[n]`. halod cannot write a word
/// atomically, so it fills a slot that no gate selects and then changes the byte.
struct Slots {
    std::uint64_t entry[slot_count];
    std::uint64_t body[slot_count]; ///< of the one function that a slot belongs to, for good
    Confinement confinement;
};

enum class Attachment : std::uint8_t {
    Idle,
    Requested, ///< halod writes this, after all other fields
    Working,   ///< the runtime writes this and the two below
    Attached,
    Failed,
};

inline constexpr unsigned token_size = 32;
inline constexpr unsigned page_size = 4096;

/// A request to attach. The runtime maps, from `address` on: the arena (shared, read and execute), the ring
/// (shared, writable; the child of a fork lacks it) and scratch memory (private; its first page is wiped in
/// the child of a fork).
struct Mailbox {
    Attachment state;
    std::int32_t error; ///< errno, written by the runtime before Failed
    std::int64_t pid;   ///< in the process's own namespace; a child that inherits the request ignores it
    std::uint64_t address;
    std::uint64_t arena_size;
    std::uint64_t ring_size;
    std::uint64_t scratch_size;
    char token[token_size]; ///< sent to Attach; the arena and the ring both start with it
    char socket[108];       ///< path of the bus
};

} // namespace halo::abi
