#pragma once

#include "shim/abi/machine.h"

#include <unistd.h>

#include <cstdint>

namespace halo {

/// The addresses from `start` up to, but without, `end`.
struct AddressRange {
    std::uint64_t start = 0;
    std::uint64_t end = 0;

    [[nodiscard]] std::uint64_t size() const { return end - start; }
    [[nodiscard]] bool contains(std::uint64_t address) const { return start <= address && address < end; }
    bool operator==(const AddressRange&) const = default;
};

inline std::uint64_t page_size() {
    return getpagesize();
}

inline std::uint64_t page_down(std::uint64_t address) {
    return address & -page_size();
}

inline std::uint64_t page_up(std::uint64_t address) {
    return page_down(address + page_size() - 1);
}

} // namespace halo
