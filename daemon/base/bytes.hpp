#pragma once

#include "base/error.hpp"

#include <cstring>
#include <string_view>

namespace halo {

inline Error damaged(std::string_view how) {
    return Error("its embedded IR is damaged ({}); rebuild it with halo-cc", how);
}

inline Error too_new() {
    return Error("it was built by a newer halo-cc; upgrade Halo, or rebuild it with this version");
}

/// Throws unless a part of a file has the version that this Halo writes.
inline void check_version(unsigned found, unsigned own) {
    if (found > own)
        throw too_new();
    if (found < own)
        throw Error("it was built by an older halo-cc; rebuild all of it with this version");
}

template <typename Layout>
Layout read_at(std::string_view bytes, std::size_t position) {
    if (position > bytes.size() || bytes.size() - position < sizeof(Layout))
        throw damaged("it is cut short");
    Layout value;
    std::memcpy(&value, bytes.data() + position, sizeof value);
    return value;
}

} // namespace halo
