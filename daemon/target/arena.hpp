#pragma once

#include "elf/records.hpp"
#include "model/control.hpp"
#include "model/image.hpp"
#include "target/frame_index.hpp"
#include "target/region_names.hpp"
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
    std::uint64_t debugger_entry = 0; ///< 0 if it has no symbols
    // These lie in halod's own mapping of the arena.
    std::span<const DebugInfo::Origin> origins;
    std::span<char> symbol_file;
};

/// What an arena needs to know of the rest of its process. Addresses are the process's own.
class Surroundings {
public:
    virtual ~Surroundings() = default;

    /// Throws unless the process has that library for good.
    virtual std::uint64_t bias_of(const Library& library) = 0;
    /// Whether it has the module at this bias for good.
    virtual bool lasts(std::uint64_t bias) = 0;
    /// What the loader is sure to put into a slot at its first use, if it has yet to; otherwise 0.
    virtual std::uint64_t will_bind(std::uint64_t slot, std::uint64_t held) = 0;
};

/// The memory that one module of one process gets from halod: code, the ring, and private scratch memory.
///
/// Its code is never overwritten, since a stack may return into it at any time. An image comes from a worker
/// and is untrusted, but whatever it claims, halod writes only inside the image's own bytes.
///
/// A quarter of the room is closed to experiments, so that the winners fit into the next arena.
class Arena {
public:
    enum class Use : std::uint8_t { Experiment, Lasting };

    /// A probe closes its gate at this count, so its cost is bounded with or without halod.
    static constexpr std::uint32_t probe_limit = 200'000;

    /// `memory` must outlive the object.
    Arena(const ModuleMemory& memory, std::uint64_t bias, const Layout& layout, std::string_view token,
          const char* name = HALO_ARENA_NAME);

    [[nodiscard]] const Layout& layout() const { return layout_; }
    Regions release_descriptors() { return {code_.release(), ring_.release()}; }
    /// Without these, it takes no code that needs a library, or a slot that is not bound yet. They must
    /// outlive it.
    void look_at(Surroundings& surroundings) { surroundings_ = &surroundings; }
    /// Has the kernel make all pages now that the process will map.
    void populate() const {
        code_.populate(layout_.arena.size() + layout_.table.size());
        ring_.populate(layout_.ring.size());
    }
    /// Lets the process take part in trials, once it has mapped the regions.
    void activate() const;

    /// Throws if the image is malformed, does not fit this process, or finds no room.
    Placement place(const Image& image, unsigned section, Use use = Use::Lasting);
    /// The same for the parts of a hot set's image, which name each other. The last holds the directory.
    /// Pooled counters take the place of any earlier ones. The first parts may have their `placements`
    /// already, if they name no others.
    std::vector<Placement> place(std::span<const Image* const> parts, unsigned section, Use use,
                                 std::vector<Placement> placements = {});
    void count_through(std::uint64_t directory) { header().counting_directory = directory; }
    void allow_threads(unsigned most, std::uint64_t dlsym) {
        header().dlsym = dlsym;
        header().most_threads.store(most, std::memory_order_release);
    }
    /// Asks the kernel for huge pages under this code. Returns whether it has given them.
    bool use_huge_pages(AddressRange code);
    /// Code that counts a call and goes on to the function's body.
    Placement place_probe(const FunctionRecord& function);

    /// Before the first image: makes the harness tell debuggers of each.
    void add_debugger(const RuntimeRecord& runtime);
    /// Whether debuggers have been told of the image. Running any harness brings that about.
    [[nodiscard]] bool is_announced(const Placement& placement) const;

    /// The address of the process's abi::Lane array.
    [[nodiscard]] std::uint64_t lanes() const { return scratch() + offsetof(abi::Scratch, lanes); }
    [[nodiscard]] abi::Orders& orders(unsigned section) const { return header().orders[section]; }
    [[nodiscard]] std::atomic<std::int32_t>& credits(unsigned section) const {
        return ring().credits[section];
    }
    /// The process and its children may write anything into these at any time.
    [[nodiscard]] volatile abi::Pool& pool() const {
        return *reinterpret_cast<abi::Pool*>(in_pool(layout_.pool.start));
    }
    [[nodiscard]] std::span<char> pooled_counters(const Placement& placement, const Image& image) const {
        return {in_pool(placement.counters), image.counters_size};
    }
    std::vector<abi::Pair> drain() { return reader_.drain(); }

private:
    [[nodiscard]] abi::ArenaHeader& header() const {
        return *reinterpret_cast<abi::ArenaHeader*>(code_.data());
    }
    [[nodiscard]] abi::Ring& ring() const { return *reinterpret_cast<abi::Ring*>(ring_.data()); }
    [[nodiscard]] std::uint64_t scratch() const { return layout_.scratch.end - sizeof(abi::Scratch); }
    [[nodiscard]] char* in_pool(std::uint64_t address) const {
        return reinterpret_cast<char*>(ring_.data() + (address - layout_.ring.start));
    }
    struct Parts;
    [[nodiscard]] std::uint64_t base_of(const Fixup& fixup, const Placement& placement, Parts& parts) const;
    /// The image's bytes, with its fixups applied.
    [[nodiscard]] std::string bound(const Image& image, const Placement& placement, Parts& parts) const;
    template <typename Value = char>
    [[nodiscard]] Value* at(std::uint64_t address) const {
        return reinterpret_cast<Value*>(code_.data() + (address - layout_.arena.start));
    }
    /// Copies bytes to the end of what is in use, and returns their address.
    std::uint64_t append(std::string_view bytes);
    void add_symbols(Placement& placement, std::string_view file);
    std::span<const DebugInfo::Origin> keep(std::span<const DebugInfo::Origin> origins);

    const ModuleMemory& memory_;
    std::uint64_t bias_;
    Layout layout_;
    SharedRegion code_; ///< the arena, the table, and then origins, which the process does not map
    SharedRegion ring_;
    RingReader reader_;
    FrameIndex frames_;
    Surroundings* surroundings_ = nullptr;
    std::uint64_t last_entry_ = 0; ///< the latest abi::DebuggerEntry, perhaps of an earlier arena
    std::uint64_t symbols_size_ = 0;
    std::size_t origins_kept_ = 0;
};

} // namespace halo
