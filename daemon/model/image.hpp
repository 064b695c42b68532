#pragma once

#include "model/counted_function.hpp"
#include "model/libraries.hpp"
#include "model/note.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace halo {

/// A place in an image that depends on where things lie in one process.
struct Fixup {
    enum class Base : std::uint8_t {
        Image,
        Module, ///< the load bias of the module, or of the library that the address `slot` is in
        Slot,   ///< the word that the process holds at the module's address `slot`
        Arena,
        Orders,
        Ring,
        Scratch,
        Counters, ///< this image's own
        Pool,
        // These lead to other parts of a hot set's image. All but the directory stand for the function at the
        // module's address `slot`, and lead to the original if the image has no such entry.
        Copy,
        Door,
        Directory,
        InnerDoor,
        LastingModule, ///< the module's bias, for code that is right only if it did not come from dlopen
    };

    /// What it sets. All but the first are parts of an instruction of AArch64.
    enum class Field : std::uint8_t {
        Whole,
        Page,     ///< the distance in units of 4 KiB
        InPage,   ///< the rest of the address
        Shortcut, ///< a branch, which leads to a stub and stays so if its target is out of reach
    };

    std::uint32_t position = 0;
    bool relative = false; ///< 32 bits, less the fixup's own address; otherwise 64 bits
    Base base = Base::Image;
    std::int64_t addend = 0;
    std::uint64_t slot = 0;
    Field field = Field::Whole;
};

/// The values of words in a module's GOT, by their address. A value is an address in the module or in one of
/// its libraries, and so may a word's own be.
using SlotValues = std::map<std::uint64_t, std::uint64_t>;

/// What debuggers and profilers need to know of an image. Offsets count from its start.
struct DebugInfo {
    /// halod goes through an image's origins for each sample in it.
    static constexpr std::size_t most_origins = 50'000;

    struct Symbol {
        std::string name;
        std::uint32_t start = 0;
        std::uint32_t size = 0;
    };

    /// Code that stands for a function of the program, be it a copy or inlined.
    struct Origin {
        std::uint64_t function = 0; ///< its entry in the file
        std::uint32_t start = 0;
        std::uint32_t size = 0;
    };

    struct Dwarf {
        std::string section;
        std::string bytes;
        std::vector<std::uint32_t> addresses; ///< the places in `bytes` that hold an offset, in 64 bits
    };

    std::vector<Symbol> symbols;
    std::vector<Origin> origins; ///< each after those that it was inlined into
    std::vector<Dwarf> dwarf;
    std::uint32_t frames_size = 0;
};

/// One of the many ways into a part of a hot set's image.
struct Entry {
    enum class Way : std::uint8_t {
        Copy,
        Door,
        Trial,     ///< the door, for as long as a turn lasts
        Plain,     ///< the original code, which is counted for as long as a turn lasts
        InnerDoor, ///< for a caller that knows the floating-point mode to be the default
    };

    Way way = Way::Copy;
    std::uint64_t function = 0;
    std::uint32_t offset = 0;
};

/// Machine code, constants and unwind tables that fit any process of one program, once the fixups are
/// applied.
struct Image {
    std::string bytes;
    std::uint32_t entry = 0;         ///< for the doors of a hot set, their directory
    std::uint32_t frames = 0;        ///< where .eh_frame starts
    std::uint32_t counters_size = 0; ///< bytes of zeroed memory that it counts in
    bool pools_counters = false;     ///< they lie in the abi::Pool
    bool shares_loops = false;       ///< among threads
    std::vector<Fixup> fixups;
    std::vector<Entry> entries;
    SlotValues assumed; ///< the code is right only in a process that agrees
    std::vector<Library> libraries;

    // These describe the code, and have no bearing on what it does.
    std::vector<Note> notes; ///< only of what is hot, hottest first; none unless the image is optimised
    DebugInfo debug;
    std::vector<CountedFunction> counted; ///< of an instrumented shard
};

} // namespace halo
