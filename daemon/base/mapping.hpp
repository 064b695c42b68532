#pragma once

#include "base/address_range.hpp"

#include <sys/types.h>

#include <string>

namespace halo {

/// One line of /proc/PID/maps.
struct Mapping : AddressRange {
    std::uint64_t offset = 0;
    dev_t device = 0;
    ino_t inode = 0;
    bool readable = false;
    bool writable = false;
    bool executable = false;
    bool shared = false;
    bool deleted = false;
    std::string path; ///< without " (deleted)"; chosen by the process, so only for display and matching

    bool operator==(const Mapping&) const = default;
};

} // namespace halo
