#pragma once

#include "target/address_space.hpp"
#include "target/memory.hpp"

#include <functional>
#include <span>

namespace halo {

/// Goes through all the memory that a process has written, a little at a time, while the process runs on.
/// It brings no page into being, and touches no device.
class MemoryWalk {
public:
    using Visitor = std::function<void(std::span<const std::uint64_t> words)>;

    /// Leaves out the ranges that are `spared`. `memory` must outlive the object.
    MemoryWalk(const AddressSpace& space, const ModuleMemory& memory, std::vector<AddressRange> spared);

    /// Takes about a millisecond. Returns false at the end. Throws if the process has ended, or if much would
    /// have to come back from swap.
    bool step(const Visitor& visit);

private:
    struct Stretch : AddressRange {
        bool is_shared;
    };

    void read(AddressRange range, const Visitor& visit) const;

    const ModuleMemory& memory_;
    Descriptor page_map_;
    std::vector<Stretch> left_;
    std::uint64_t swapped_ = 0;
};

} // namespace halo
