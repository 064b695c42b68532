#include "attach/placed_code.hpp"

#include <ranges>

namespace halo {
namespace {

/// Enough for each section's harness and winner, and for the shards of a large image.
constexpr std::size_t most_frame_tables = 2 * abi::max_sections + 96;
/// A worker could claim any number of inlined functions at one address.
constexpr std::size_t deepest_stack = 300;

} // namespace

const Placement& PlacedCode::add(SectionRoot section, const std::string& version,
                                 const Placement& placement) {
    return (entries_[{section.number, version}] = {section, version, placement}).placement;
}

const Placement* PlacedCode::find(SectionRoot section, const std::string& version) const {
    const auto found = entries_.find({section.number, version});
    return found == entries_.end() ? nullptr : &found->second.placement;
}

const PlacedCode::Entry* PlacedCode::at(std::uint64_t address) const {
    for (const auto& [key, entry] : entries_)
        if (entry.placement.start <= address && address < entry.placement.end)
            return &entry;
    return nullptr;
}

std::optional<FrameRule> PlacedCode::explain(std::vector<std::uint64_t>& stack) {
    const std::uint64_t address = stack.back();
    const Entry* entry = at(address);
    if (!entry)
        return std::nullopt;
    // A run of frames in one section is one call of its root. The innermost address tells the version.
    if (const Entry* callee = stack.size() > 1 ? at(stack.end()[-2]) : nullptr;
        callee && callee->section.number == entry->section.number)
        stack.pop_back();
    const Placement& placed = entry->placement;
    // A copy of another section's root is not reached through that gate, so it must not make it look hot.
    for (const DebugInfo::Origin& origin : std::views::reverse(placed.origins))
        if (address - placed.start - origin.start < origin.size && stack.size() < deepest_stack &&
            catalog_.at(origin.function) && !is_root_(origin.function))
            stack.insert(stack.end() - 1, bias_ + origin.function);

    if (frame_tables_.size() > most_frame_tables)
        frame_tables_.clear();
    return frame_tables_.try_emplace(placed.start, placed.symbol_file).first->second.at(address).rule;
}

} // namespace halo
