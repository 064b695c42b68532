#pragma once

#include "format/records.hpp"
#include "model/control.hpp"
#include "model/image.hpp"
#include "target/memory.hpp"
#include "target/ring.hpp"
#include "target/shared_region.hpp"

#include <span>

namespace halo {

/// Where an image lies in a process.
struct Placement {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t entry = 0;
    std::uint64_t counters = 0;
    /// It may run once the process has told its unwinders of this many images.
    std::uint32_t frames_needed = 0;
    // These lie in halod's own mapping of the arena.
    std::span<const DebugInfo::Origin> origins;
    std::span<char> symbol_file;
};

/// The memory that one module of one process gets from halod: code, the ring, and private scratch memory.
///
/// Code is never freed or overwritten, since a stack may return into it at any time. An image comes from a
/// worker and is untrusted, but whatever it claims, halod writes only inside the image's own bytes.
///
/// Code grows from the start, and what describes it from the end.
class Arena {
public:
    static constexpr std::uint64_t code_size = std::uint64_t{96} << 20;
    static constexpr std::uint64_t ring_size = std::uint64_t{64} << 10;
    static constexpr std::uint64_t scratch_size = std::uint64_t{32} << 20;
    static constexpr std::uint64_t total_size = code_size + ring_size + scratch_size;

    /// Once their descriptions take this much, images get names but no lines or inlined frames.
    static constexpr std::uint64_t dwarf_size = std::uint64_t{32} << 20;

    /// A probe closes its gate at this count, so its cost is bounded with or without halod.
    static constexpr std::uint32_t probe_limit = 200'000;

    /// The process is to map it at `address`. `memory` must outlive the object.
    Arena(const ProcessMemory& memory, std::uint64_t bias, std::uint64_t address, std::string_view token,
          double ticks_per_second, const char* name = "halo-arena");

    [[nodiscard]] std::uint64_t address() const { return address_; }
    Regions release_descriptors() { return {code_.release(), ring_.release()}; }
    /// Lets the process take part in trials, once it has mapped the regions.
    void activate() const;

    /// Throws if the image is malformed, does not fit this process, or finds no room.
    Placement place(const Image& image, unsigned section);
    /// Code that counts a call and goes on to the function's body.
    Placement place_probe(const FunctionRecord& function);

    /// Notes an unwinder's __register_frame_info, unless that is 0 or known.
    void add_unwinder(std::uint64_t register_frame);
    /// Before the first image: makes the harness tell debuggers of each.
    void add_debugger(const RuntimeRecord& runtime);
    /// Whether an exception, and a debugger, can pass through the image. Running any harness brings that
    /// about.
    [[nodiscard]] bool can_unwind(const Placement& placement) const;

    [[nodiscard]] abi::Orders& orders(unsigned section) const { return header().orders[section]; }
    [[nodiscard]] std::atomic<std::int32_t>& credits(unsigned section) const {
        return ring().credits[section];
    }
    std::vector<abi::Pair> drain() { return reader_.drain(); }

private:
    [[nodiscard]] abi::ArenaHeader& header() const {
        return *reinterpret_cast<abi::ArenaHeader*>(code_.data());
    }
    [[nodiscard]] abi::Ring& ring() const { return *reinterpret_cast<abi::Ring*>(ring_.data()); }
    [[nodiscard]] std::uint64_t scratch() const { return address_ + code_size + ring_size; }
    [[nodiscard]] std::uint64_t base_of(const Fixup& fixup, const Placement& placement,
                                        unsigned section) const;
    /// Returns the offset.
    std::uint64_t add_description(std::string_view bytes);

    const ProcessMemory& memory_;
    std::uint64_t bias_;
    std::uint64_t address_;
    SharedRegion code_;
    SharedRegion ring_;
    RingReader reader_;
    std::uint64_t code_used_ = sizeof(abi::ArenaHeader);
    std::uint64_t descriptions_ = code_size; ///< where they start
    std::uint64_t scratch_used_ = sizeof(abi::Scratch);
};

} // namespace halo
