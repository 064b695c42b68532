#pragma once

#include "base/descriptor.hpp"

#include <memory>
#include <string_view>

namespace boost::interprocess {
class mapped_region;
}

namespace halo {

/// Memory that halod can write and that one process will map. Its size is sealed, so no access can fault.
class SharedRegion {
public:
    enum class Peer : std::uint8_t { Reads, Writes };

    /// The region starts with `token`.
    SharedRegion(const char* name, std::size_t size, Peer peer, std::string_view token);
    ~SharedRegion();

    [[nodiscard]] std::byte* data() const;
    /// Hands out the descriptor, once.
    Descriptor release() { return std::move(file_); }
    /// Has the kernel make the pages of its first bytes.
    void populate(std::size_t size) const;
    /// Takes written pages out of halod's resident set. Their content stays.
    void unload() const;
    /// Has whole huge pages of the region gathered, which also serves all that map them. Returns whether the
    /// kernel has done so.
    [[nodiscard]] bool collapse(std::size_t offset, std::size_t size) const;

private:
    Descriptor file_;
    std::unique_ptr<boost::interprocess::mapped_region> mapping_;
};

} // namespace halo
