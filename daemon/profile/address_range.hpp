#pragma once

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

} // namespace halo
