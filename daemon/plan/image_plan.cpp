#include "plan/image_plan.hpp"

#include "plan/float_reach.hpp"
#include "plan/markers.hpp"
#include "plan/shards.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

namespace halo {
namespace {

constexpr std::uint64_t bytes_in_counting_shard = 96 << 10;
/// Of the work, what the functions of the image do.
constexpr double kept_work = 0.9995;
constexpr std::uint64_t most_instructions = 1'000'000;
/// In instructions. A longer call gains nothing from a copy, and the library's own tuning may serve it
/// better.
constexpr double longest_library_call = 2000;
/// A loop returns to the original code after about so many instructions.
constexpr double work_in_chunk = 500'000;
constexpr double largest_chunk = 8192;
/// As in LLVM, the hot blocks are those that make up this share of all counts.
constexpr double hot_share = 0.99;

std::map<std::uint64_t, std::uint64_t> chunks_in(const ImagePlan& plan) {
    std::map<std::uint64_t, std::uint64_t> chunks;
    for (const Shard& shard : plan.shards)
        for (const ShardFunction& member : shard.members)
            chunks[member.entry] = member.chunk;
    return chunks;
}

/// The functions that have been called, and that an image may hold.
std::vector<const FunctionProfile*> eligible_in(const PooledProfile& profile, bool floats) {
    std::vector<const FunctionProfile*> eligible;
    for (const auto& [entry, function] : profile.functions())
        if (function.entries() != 0 && (floats || function.shape.floats == FloatUse::None) &&
            (library_of(entry) == 0 ||
             function.work() < longest_library_call * static_cast<double>(function.entries())))
            eligible.push_back(&function);
    return eligible;
}

/// Those that do most for their size, and the markers, however little they do. In order of address.
std::vector<const FunctionProfile*> choose_members(std::vector<const FunctionProfile*> members,
                                                   std::span<const std::uint64_t> markers, double work) {
    std::multimap<double, const FunctionProfile*, std::greater<>> by_density;
    for (const FunctionProfile* function : std::exchange(members, {}))
        by_density.emplace(function->work() / (function->shape.instructions + 1), function);
    double left = kept_work * work;
    std::uint64_t size = 0;
    for (const auto& [density, function] : by_density) {
        size += function->shape.instructions;
        if ((left > 0 && size <= most_instructions) ||
            std::ranges::count(markers, function->shape.entry) != 0)
            members.push_back(function);
        left -= function->work();
    }
    std::ranges::sort(members, {}, [](const FunctionProfile* each) { return each->shape.entry; });
    return members;
}

/// Counts keep their leading bits, so that there are few different ones.
std::map<std::uint64_t, std::uint64_t> count_blocks(std::span<const FunctionProfile* const> members) {
    constexpr int kept_bits = 5;
    std::map<std::uint64_t, std::uint64_t> blocks;
    for (const FunctionProfile* member : members) {
        for (std::size_t word = 0; word < member->counts.size(); ++word) {
            const std::uint64_t count = member->counts[word];
            const int dropped = std::max<int>(std::bit_width(count), kept_bits) - kept_bits;
            if (member->shape.weights[word] != 0 && count != 0)
                ++blocks[count >> dropped << dropped];
        }
    }
    return blocks;
}

std::uint64_t least_hot_count(const std::map<std::uint64_t, std::uint64_t>& blocks) {
    double left = 0;
    for (const auto& [count, number] : blocks)
        left += hot_share * static_cast<double>(count) * static_cast<double>(number);
    for (const auto& [count, number] : std::views::reverse(blocks)) {
        left -= static_cast<double>(count) * static_cast<double>(number);
        if (left <= 0)
            return count;
    }
    return 1;
}

} // namespace

ImagePlan plan_counting(std::span<const ShardFunction> members, const FileFacts& file) {
    ImagePlan plan{.counts = true};
    std::uint64_t bytes = bytes_in_counting_shard;
    for (const ShardFunction& member : members) {
        if (bytes >= bytes_in_counting_shard) {
            plan.shards.emplace_back();
            bytes = 0;
        }
        bytes += file.bytes(member.entry);
        plan.shards.back().members.push_back({.entry = member.entry, .chunk = member.chunk});
    }
    return plan;
}

bool extend_counting(ImagePlan& plan, const PooledProfile& profile, const FileFacts& file) {
    constexpr double telling_share = 0.005;
    std::map<std::uint64_t, double> missing;
    double all = 0;
    const auto note = [&](std::uint64_t callee, std::uint64_t count) {
        all += static_cast<double>(count);
        if (count != 0 && file.bytes(callee) != 0 && !file.has_gate(callee) &&
            !profile.functions().contains(callee) && !plan.declined.contains(callee))
            missing[callee] += static_cast<double>(count);
    };
    for (const auto& [entry, function] : profile.functions()) {
        for (const auto& [word, callee] : function.shape.calls)
            note(callee, function.counts[word]);
        for (const FunctionProfile::Targets& targets : function.targets)
            for (const auto& [target, count] : targets)
                note(target, count);
    }
    std::vector<ShardFunction> members;
    double missed = 0;
    for (const auto& [entry, count] : missing) {
        members.push_back({entry});
        missed += count;
    }
    if (missed <= telling_share * all)
        return false;
    std::ranges::move(plan_counting(members, file).shards, std::back_inserter(plan.shards));
    plan.doors_code.clear();
    return true;
}

void plan_counting_doors(ImagePlan& plan, const PooledProfile& profile, const FileFacts& file) {
    const auto& functions = profile.functions();
    FloatReach floats;
    for (const auto& [entry, function] : functions) {
        floats.add(entry, function.shape.floats);
        for (const auto& [word, callee] : function.shape.calls)
            if (!file.has_gate(callee))
                floats.add_call(entry, callee);
    }
    auto chunks = chunks_in(plan);
    plan.doors.clear();
    for (const auto& [entry, function] : functions)
        if (function.shape.can_have_door)
            plan.doors.push_back({.function = entry, .chunk = chunks[entry], .floats = floats.of(entry)});
    // A pointer to a function with a gate gets there without the directory.
    std::ranges::sort(plan.doors, {}, [&](const Door& door) {
        return std::pair(file.has_gate(door.function), door.chunk == 0);
    });
}

ImagePlan plan_image(const ImagePlan& counting, const PooledProfile& profile, const FileFacts& file,
                     bool floats) {
    const std::vector<const FunctionProfile*> eligible = eligible_in(profile, floats);
    std::vector<const FunctionProfile*> gated;
    std::ranges::copy_if(eligible, std::back_inserter(gated), [&](const FunctionProfile* each) {
        return file.has_gate(each->shape.entry) && each->shape.can_have_door &&
               !file.is_loop(each->shape.entry);
    });
    const std::vector<std::uint64_t> markers = choose_markers(gated, profile.work());
    const std::vector<const FunctionProfile*> members = choose_members(eligible, markers, profile.work());
    CallGraph graph(members);
    graph.choose_direct_calls([&](std::uint64_t entry) { return std::ranges::count(markers, entry) != 0; });

    ImagePlan plan{.block_counts = count_blocks(members),
                   .work = static_cast<std::uint64_t>(std::min(profile.work(), 1e18)),
                   .valued = counting.valued,
                   .declined = counting.declined};
    auto chunks = chunks_in(counting);
    const double work = profile.work();
    for (const FunctionProfile* member : members)
        if (std::uint64_t& chunk = chunks[member->shape.entry]; chunk > 1)
            chunk = static_cast<std::uint64_t>(std::clamp(
                work_in_chunk / work * static_cast<double>(member->entries() * chunk), 1.0, largest_chunk));
    const auto planned = [&](std::size_t index) {
        const CallGraph::Node& node = graph.nodes()[index];
        ShardFunction function{node.entry(), chunks[node.entry()], node.profile->counters()};
        for (const CallGraph::Call& call : node.calls)
            (call.is_direct ? function.direct : function.inner).push_back(graph.nodes()[call.callee].entry());
        return function;
    };
    for (const ShardNodes& nodes : divide(graph, least_hot_count(plan.block_counts))) {
        Shard& shard = plan.shards.emplace_back();
        std::ranges::transform(nodes.members, std::back_inserter(shard.members), planned);
        std::ranges::transform(nodes.imports, std::back_inserter(shard.imports), planned);
    }

    std::vector<double> direct_calls(graph.nodes().size());
    for (const CallGraph::Node& node : graph.nodes())
        for (const CallGraph::Call& call : node.calls)
            direct_calls[call.callee] += call.is_direct ? static_cast<double>(call.count) : 0;
    std::multimap<double, const CallGraph::Node*, std::greater<>> by_use;
    for (auto direct = direct_calls.begin(); const CallGraph::Node& node : graph.nodes())
        if (const double uses = static_cast<double>(node.profile->entries()) - *direct++;
            node.profile->shape.can_have_door)
            by_use.emplace(uses, &node);
    for (const auto& [use, node] : by_use) {
        const auto marker = std::ranges::find(markers, node->entry());
        plan.doors.push_back({node->entry(), chunks[node->entry()], node->floats,
                              marker == markers.end() ? -1 : static_cast<int>(marker - markers.begin())});
    }
    return plan;
}

} // namespace halo
