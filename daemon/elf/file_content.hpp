#pragma once

#include "base/descriptor.hpp"

#include <chrono>
#include <optional>
#include <string>

namespace halo {

/// What an open file held when this was made, and whether it still does.
///
/// Anyone who can write a file can set its size and mtime, but not its ctime. That also moves when the file
/// is renamed or unlinked, and may stand still for a tick, so it only says when to read the content again.
class FileContent {
public:
    static constexpr std::uint64_t max_size = std::uint64_t{2} << 30;

    explicit FileContent(const Descriptor& file) : seen_(stamp_of(file)) {}

    /// SHA-256, in hexadecimal; computed once. Throws past max_size, or if the file has changed.
    const std::string& digest(const Descriptor& file);
    /// Nothing once the content may be another. Otherwise a number that moves whenever the file is touched.
    std::optional<unsigned> revision(const Descriptor& file);

private:
    struct Stamp {
        std::uint64_t size;
        std::chrono::nanoseconds changed;
        bool is_settled; ///< any later change will show as another stamp

        bool operator==(const Stamp& other) const { return size == other.size && changed == other.changed; }
    };

    static Stamp stamp_of(const Descriptor& file);

    Stamp seen_;
    std::string digest_;
    std::optional<unsigned> revision_ = 0;
};

} // namespace halo
