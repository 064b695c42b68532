#pragma once

#include "shim/abi/arena.hpp"

#include <vector>

namespace halo {

/// halod's end of a ring. The process can write anything into it at any time: the reader keeps its own
/// position, reads at most one lap in a call, and returns copies that are only claims.
class RingReader {
public:
    explicit RingReader(abi::Ring& ring) : ring_(ring) {}

    std::vector<abi::Pair> drain();

private:
    abi::Ring& ring_;
    std::uint64_t position_ = 0;
    unsigned stalls_ = 0;
};

} // namespace halo
