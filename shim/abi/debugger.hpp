#pragma once

#include <atomic>
#include <cstdint>

/// The layouts of GDB's JIT interface. Each executable or library has a list of its own, in its runtime.
namespace halo::abi {

/// Describes one image by an ELF file in the process's memory. Both lie in the arena, so halod writes them.
struct DebuggerEntry {
    std::uint64_t next; ///< the entry of the image before
    /// That of the image after. Released by halod, acquired in announce_images().
    std::atomic<std::uint64_t> previous;
    std::uint64_t file;
    std::uint64_t file_size;
};

struct DebuggerList {
    static constexpr std::uint32_t added = 1;

    std::uint32_t version;
    std::uint32_t action; ///< what has happened to `latest`
    std::uint64_t latest;
    std::uint64_t first;
};

} // namespace halo::abi
