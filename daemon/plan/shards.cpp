#include "plan/shards.hpp"

#include <algorithm>
#include <queue>
#include <set>

namespace halo {
namespace {

// In instructions.
constexpr std::uint64_t shard_size = 12'000;
constexpr std::uint64_t most_imported = 14'000;
constexpr std::uint32_t largest_import = 40;
constexpr std::uint32_t largest_hot_import = 400;

struct Cluster {
    std::vector<std::size_t> members;
    std::uint64_t size = 0;
    double work = 0;
};

/// Joins the ends of each call, the commonest first, for as long as they fit a shard.
std::vector<Cluster> gather(const std::vector<CallGraph::Node>& nodes) {
    std::vector<Cluster> clusters;
    std::vector<std::size_t> homes;
    std::multimap<std::uint64_t, std::pair<std::size_t, std::size_t>, std::greater<>> calls;
    for (const CallGraph::Node& node : nodes) {
        const std::size_t index = homes.emplace_back(homes.size());
        clusters.push_back({{index}, node.size(), node.profile->work()});
        for (const CallGraph::Call& call : node.calls)
            calls.emplace(call.count, std::pair(index, call.callee));
    }
    for (const auto& [count, ends] : calls) {
        const std::size_t home = homes[ends.first];
        Cluster& front = clusters[home];
        Cluster& back = clusters[homes[ends.second]];
        if (&front == &back || front.size + back.size > shard_size)
            continue;
        for (const std::size_t member : back.members)
            homes[front.members.emplace_back(member)] = home;
        front.size += back.size;
        front.work += back.work;
        back = {};
    }
    std::erase_if(clusters, [](const Cluster& each) { return each.members.empty(); });
    std::ranges::sort(clusters, std::greater(),
                      [](const Cluster& each) { return each.work / static_cast<double>(each.size + 1); });
    return clusters;
}

std::vector<std::size_t> imports_for(const std::vector<std::size_t>& members,
                                     const std::vector<CallGraph::Node>& nodes, std::uint64_t hot_count) {
    std::set<std::size_t> present(members.begin(), members.end());
    std::priority_queue<std::pair<double, std::size_t>> wanted;
    const auto offer_callees = [&](std::size_t caller) {
        for (const CallGraph::Call& call : nodes[caller].calls)
            if (const CallGraph::Node& callee = nodes[call.callee];
                call.is_direct && callee.profile->shape.can_be_inlined &&
                callee.size() <= (call.count >= hot_count ? largest_hot_import : largest_import))
                wanted.emplace(static_cast<double>(call.count) / (callee.size() + 1), call.callee);
    };
    std::ranges::for_each(members, offer_callees);
    std::vector<std::size_t> imports;
    for (std::uint64_t size = 0; !wanted.empty() && size < most_imported;) {
        const std::size_t callee = wanted.top().second;
        wanted.pop();
        if (present.insert(callee).second) {
            size += nodes[callee].size();
            offer_callees(imports.emplace_back(callee));
        }
    }
    return imports;
}

} // namespace

std::vector<ShardNodes> divide(const CallGraph& graph, std::uint64_t hot_count) {
    std::vector<ShardNodes> shards;
    std::uint64_t size = 0;
    for (const Cluster& cluster : gather(graph.nodes())) {
        if (shards.empty() || size + cluster.size > shard_size + shard_size / 4) {
            shards.emplace_back();
            size = 0;
        }
        size += cluster.size;
        std::ranges::copy(cluster.members, std::back_inserter(shards.back().members));
    }
    for (ShardNodes& shard : shards)
        shard.imports = imports_for(shard.members, graph.nodes(), hot_count);
    return shards;
}

} // namespace halo
