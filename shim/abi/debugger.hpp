#pragma once

#include <atomic>
#include <cstdint>

/// The layouts of GDB's JIT interface. Each executable or library has a list of its own, in its runtime.
namespace halo::abi {

/// An ELF file in the process's memory.
struct SymbolFile {
    std::uint64_t address;
    std::uint64_t size;
};

struct DebuggerEntry {
    DebuggerEntry* next;
    DebuggerEntry* previous;
    SymbolFile file;
};

struct DebuggerList {
    static constexpr std::uint32_t added = 1;

    std::uint32_t version;
    std::uint32_t action; ///< what has happened to `latest`
    DebuggerEntry* latest;
    std::atomic<DebuggerEntry*> first;
};

} // namespace halo::abi
