#pragma once

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace halo {

struct OutOfReach : Error {
    OutOfReach() : Error("its memory is out of reach: it has ended, or unloaded the code") {}
};

/// The memory of another process. It is tied to the address space that the process had when it was opened, so
/// after an exec, or a reuse of the PID, every access throws OutOfReach instead of reaching a stranger.
///
/// Only a write of one byte is atomic.
class ProcessMemory {
public:
    explicit ProcessMemory(pid_t thread);

    [[nodiscard]] std::string read(std::uint64_t address, std::size_t size) const;

    template <typename Value>
    [[nodiscard]] Value read(std::uint64_t address) const {
        Value value;
        read_into(address, &value, sizeof value);
        return value;
    }

    template <typename Value>
    void write(std::uint64_t address, const Value& value) const {
        write_from(address, &value, sizeof value);
    }

private:
    void read_into(std::uint64_t address, void* bytes, std::size_t size) const;
    void write_from(std::uint64_t address, const void* bytes, std::size_t size) const;

    Descriptor file_;
};

} // namespace halo
