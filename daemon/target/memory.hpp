#pragma once

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "shim/abi/runtime.hpp"

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace halo {

/// A failure that is no refusal, and that `status` need not show.
struct OutOfReach : Error {
    OutOfReach() : Error("its memory is out of reach: it has ended, or unloaded the code") {}
};

/// The memory of one executable or library in another process.
///
/// It is tied to the address space that the process had when it was opened, and to one load of the module. So
/// after an exec, a reuse of the PID or an unload, a read or a write throws OutOfReach instead of reaching a
/// stranger. There is no moment at which that fails: see pinned_write.hpp.
///
/// Only a write of one byte is atomic.
class ModuleMemory {
public:
    /// `mailbox` is the address of a library's abi::Mailbox. An executable is never unloaded, and gives none.
    ModuleMemory(pid_t pid, pid_t thread, std::optional<std::uint64_t> mailbox = std::nullopt);

    /// The same load of the module in a forked child. The caller must make sure that the child has it.
    [[nodiscard]] ModuleMemory in_child(pid_t child) const;

    /// Whether the load that it was opened on is still there. That of a library whose constructors had not
    /// begun by then never is.
    [[nodiscard]] bool is_loaded() const;

    [[nodiscard]] std::string read(std::uint64_t address, std::size_t size) const;

    template <typename Value>
    [[nodiscard]] Value read(std::uint64_t address) const {
        Value value;
        read_into(address, &value, sizeof value);
        return value;
    }

    void write_bytes(std::uint64_t address, std::string_view bytes) const;

    template <typename Value>
    void write(std::uint64_t address, const Value& value) const {
        write_bytes(address, {reinterpret_cast<const char*>(&value), sizeof value});
    }

private:
    /// Takes whatever lies there now. Returns whether all of it could be read.
    bool copy(std::uint64_t address, void* bytes, std::size_t size) const;
    void read_into(std::uint64_t address, void* bytes, std::size_t size) const;

    pid_t pid_;
    Descriptor file_;
    std::optional<std::uint64_t> load_address_;
    abi::Load load_{};
};

} // namespace halo
