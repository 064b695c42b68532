#pragma once

#include "shim/abi/room.hpp"
#include "target/layout.hpp"

#include <span>
#include <vector>

namespace halo {

/// halod's copy of the pages of a module's .eh_frame_hdr that hold the spare entries. The process maps it
/// over its own, so its unwinders find new code as they find the old.
///
/// Unwinders search the table at any time and take no lock. Each free entry starts out past its arena, and is
/// then lowered once, to an address above all those in use there. The entries of earlier arenas keep their
/// places. So a search for code that can already run gets the same answer from the old value and the new.
class FrameIndex {
public:
    struct Frame {
        std::uint64_t start;
        std::uint64_t description;
    };

    /// Fills `pages` from the process, keeping the entries of earlier arenas.
    FrameIndex(const Layout& layout, const ModuleMemory& memory, std::byte* pages);

    /// In order, the functions that an image's .eh_frame describes. Throws unless they lie in the image.
    static std::vector<Frame> frames_of(std::string_view image, std::uint64_t start, std::uint32_t eh_frame);

    [[nodiscard]] std::size_t capacity() const { return room_.spares.size() / sizeof(abi::FrameEntry); }
    [[nodiscard]] std::size_t unused() const { return entries_.size() - used_; }
    /// Each must lie above all before. Throws if the process does not see them.
    void add(std::span<const Frame> frames);

private:
    const ModuleMemory& memory_;
    Room room_;
    std::span<abi::FrameEntry> entries_; ///< up to the last that this arena may use
    std::size_t used_ = 0;
};

} // namespace halo
