#pragma once

#include "plan/call_graph.hpp"

namespace halo {

/// By their places among a graph's nodes.
struct ShardNodes {
    std::vector<std::size_t> members;
    std::vector<std::size_t> imports;
};

/// Divides the functions into shards, the densest work first. Functions that call each other often come to
/// lie side by side, and a shard imports the small callees that it would gain from inlining. A call is hot
/// from `hot_count` on.
std::vector<ShardNodes> divide(const CallGraph& graph, std::uint64_t hot_count);

} // namespace halo
