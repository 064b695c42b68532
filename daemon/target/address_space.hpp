#pragma once

#include "base/descriptor.hpp"
#include "base/mapping.hpp"

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace halo {

/// A file that is mapped the way a loader maps a program or library.
struct MappedObject {
    Mapping code;            ///< its first executable mapping, which also gives its path and identity
    AddressRange file_range; ///< all its mappings; .bss is anonymous memory and may reach further
};

/// A snapshot of a process's mappings.
class AddressSpace {
public:
    /// Throws if the process is gone.
    static AddressSpace read(pid_t pid);
    /// Parses the text of /proc/`thread`/maps.
    static AddressSpace parse(pid_t thread, std::string_view maps);

    /// A thread that was alive at the snapshot: the leader, unless that has left before the others.
    [[nodiscard]] pid_t thread() const { return thread_; }
    /// In order of address, as are objects().
    [[nodiscard]] const std::vector<Mapping>& mappings() const { return mappings_; }
    [[nodiscard]] const Mapping* find(std::uint64_t address) const;
    [[nodiscard]] std::vector<MappedObject> objects() const;

    /// Opens the very file that is mapped, even if it was replaced or is in another mount namespace.
    /// Throws unless it is a regular file and still mapped.
    [[nodiscard]] Descriptor open(const MappedObject& object) const;

private:
    pid_t thread_ = 0;
    std::vector<Mapping> mappings_;
};

} // namespace halo
