#pragma once

#include <cstdint>

/// What halo-cc leaves in an ELF file. Programs outlive releases of Halo, so a change to a layout in this
/// header needs a new version number. Only the latest is tuned.
///
/// Every link between these structures is an offset that the static linker resolves, so they cost no
/// relocation at start-up and survive `strip`. The check at a function's entry is in processor/*/file.hpp.
namespace halo::abi {

inline constexpr char container_section[] = ".halo.ir";
inline constexpr char record_section[] = ".halo.fn";
#define HALO_GATE_SECTION ".halo.gate" // for the runtime's assembly
inline constexpr char gate_section[] = HALO_GATE_SECTION;

/// halo-split moves the first two sections into a *companion* file, which holds their bytes as they lay in
/// memory, and adds this one. It is a line of text: the version, the companion's SHA-256, and in decimal the
/// address and the size of each of the two.
inline constexpr char link_section[] = ".halo.link";
inline constexpr unsigned link_version = 1;

/// Only a file that calls one of these functions has this section.
inline constexpr char float_environment_section[] = ".halo.fenv";
inline constexpr const char* float_environment_functions[] = {"fesetround",
                                                              "fesetenv",
                                                              "fesetmode",
                                                              "feupdateenv",
                                                              "feenableexcept",
                                                              "fetestexcept",
                                                              "fegetexceptflag",
                                                              "llvm.set.rounding",
                                                              "llvm.x86.sse.ldmxcsr",
                                                              "llvm.aarch64.set.fpcr",
                                                              "llvm.write_register.i64"};

inline constexpr std::uint32_t container_magic = 0x52494c48; // "HLIR"
inline constexpr std::uint16_t container_version = 2;

/// One translation unit. Two zstd frames follow: its symbol names, each ended by a zero byte, and its
/// bitcode as it stood after LLVM's simplification pipeline.
struct Container {
    std::uint32_t magic;
    std::uint16_t version;
    std::uint16_t llvm_major;
    std::uint32_t names_size;
    std::uint32_t bitcode_size;
};

/// With -g, the bitcode has lines, and this kind of metadata: on a function, the names of its arguments; on a
/// load, "field TYPE.NAME" or "variable NAME".
inline constexpr char name_metadata[] = "halo.name";

inline constexpr std::uint16_t record_version = 2;

/// The depth of an interpreter's loop, which heeds no LoopControl.
inline constexpr std::uint8_t dispatch_depth = 255;

/// In the `name` of a function whose machine code does not fuse all that its IR says.
inline constexpr std::uint32_t split_sums_bit = 1U << 31;

/// One function that the linker kept, or one long loop. References follow it, up to `size`.
/// Offsets count from the start of the record.
struct Record {
    std::uint16_t version;
    std::uint8_t loop_depth; ///< 0 for a function
    std::uint8_t check_size; ///< bytes from the entry to the function's own body; 0 without a gate
    std::uint32_t size;
    std::uint32_t name; ///< index into the container's names
    std::int32_t container;
    std::int32_t entry;
    std::int32_t gate;   ///< the word that diverts calls; 0 if there is none
    std::int32_t holder; ///< for a loop, the entry of the function around it
};

enum class ReferenceKind : std::uint8_t {
    Address,     ///< the symbol itself
    Slot,        ///< a word that holds the symbol's address
    Call,        ///< code that calls it, perhaps in the PLT
    ThreadLocal, ///< a function that returns this thread's instance
};

/// How the linker bound one name that the function uses.
struct Reference {
    std::uint32_t name_and_kind; ///< index into the container's names << 2 | ReferenceKind
    std::int32_t target;
};

/// A gate is an aligned word that a call reads in one piece. Its low byte holds these bits, and the rest is
/// the address at which a call goes on if any is set. halod can write only a byte atomically, so it changes
/// the address only while none is.
enum GateBits : std::uint8_t {
    Diverted = 1,
    Waking = 2, ///< the runtime looks into its mailbox first
};

/// A loop's entry is `LoopOutcome (LoopControl* state)`; the loop's live values follow the control.
enum LoopOutcome : std::uint32_t {
    NotRun,    ///< the original code runs the next iteration
    ChunkDone, ///< the state holds the start of the next iteration
    FirstExit, ///< FirstExit + n: the loop left through its exit n, whose values are in the state
};

/// Lets code that answers NotRun have the original run, and time it, for more than one iteration.
struct LoopControl {
    std::int64_t iterations; ///< before the loop calls its entry again
    /// If set, called with `argument` and cleared before that call, or when the loop ends.
    void (*finish)(void*);
    void* argument;
};

/// A loop has the name of the function that holds it, with this after it.
inline constexpr char loop_suffix[] = ".loop";
/// A loop's IR asks this function how many iterations to run before it returns.
inline constexpr char loop_chunk_function[] = "halo.chunk";

} // namespace halo::abi
