#pragma once

#include "elf/catalog.hpp"
#include "elf/frame_table.hpp"
#include "target/arena.hpp"

#include <functional>

namespace halo {

/// A section as an arena knows it.
struct SectionRoot {
    /// The number of the hot set, which has no root.
    static constexpr unsigned hot_set = abi::max_sections;

    unsigned number = 0; ///< tells it from the program's other sections
    const FunctionRecord* record = nullptr;
};

/// The versions that lie in one arena: where each is, and how a stack leads through it.
class PlacedCode {
public:
    struct Entry {
        SectionRoot section;
        std::string version;
        Placement placement;
    };
    /// Whether the function with this entry is, or holds, the root of a section that is being tuned.
    using IsRoot = std::function<bool(std::uint64_t)>;

    /// `catalog` must outlive the object.
    PlacedCode(const Catalog& catalog, std::uint64_t bias, IsRoot is_root)
        : catalog_(catalog), bias_(bias), is_root_(std::move(is_root)) {}

    const Placement& add(SectionRoot section, const std::string& version, const Placement& placement);
    /// Both return null if there is none.
    [[nodiscard]] const Placement* find(SectionRoot section, const std::string& version) const;
    [[nodiscard]] const Entry* at(std::uint64_t address) const;

    /// See ProcessImage::GeneratedCode.
    std::optional<FrameRule> explain(std::vector<std::uint64_t>& stack);

private:
    const Catalog& catalog_;
    std::uint64_t bias_;
    IsRoot is_root_;
    std::map<std::pair<unsigned, std::string>, Entry> entries_;
    std::map<std::uint64_t, FrameTable> frame_tables_; ///< of recently sampled versions
};

} // namespace halo
