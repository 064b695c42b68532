#pragma once

#include <memory>

namespace halo {

template <auto destroy>
struct Destroyer {
    void operator()(auto* object) const { destroy(object); }
};

/// Owns an object of a C library, which `destroy` frees.
template <typename Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroyer<destroy>>;

} // namespace halo
