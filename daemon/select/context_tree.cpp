#include "select/context_tree.hpp"

#include <algorithm>

namespace halo {
namespace {

/// A node is cold below this share of all heat, or below the least heat.
constexpr double cold_share = 1e-3;
constexpr double least_heat = 1e-6;

/// Sums by function the nodes that are `included`.
std::vector<FunctionHeat> by_function(std::span<const ContextTree::Node> nodes,
                                      const std::vector<bool>& included) {
    std::map<FunctionId, FunctionHeat> sums;
    for (std::size_t index = 1; index < nodes.size(); ++index) {
        if (!included[index])
            continue;
        FunctionHeat& sum = sums[nodes[index].function];
        sum.function = nodes[index].function;
        sum.self += nodes[index].self;
        sum.inclusive += nodes[index].inclusive;
    }
    std::vector<FunctionHeat> functions;
    functions.reserve(sums.size());
    for (const auto& [function, sum] : sums)
        functions.push_back(sum);
    std::ranges::sort(functions, {},
                      [](const FunctionHeat& heat) { return std::pair(-heat.inclusive, heat.function); });
    return functions;
}

double sum_of(std::span<const ContextTree::Node> nodes, FunctionId function,
              double ContextTree::Node::* heat) {
    double sum = 0;
    for (const ContextTree::Node& node : nodes.subspan(1))
        if (node.function == function)
            sum += node.*heat;
    return sum;
}

} // namespace

void ContextTree::add(std::span<const FunctionId> path, double weight) {
    std::vector<std::size_t> chain{0};
    for (const FunctionId function : path) {
        const auto repeated = std::find_if(chain.begin() + 1, chain.end(), [&](std::size_t index) {
            return nodes_[index].function == function;
        });
        if (repeated != chain.end()) {
            for (const std::size_t index : std::span(repeated, chain.end()))
                nodes_[index].recursive = true;
            chain.erase(repeated + 1, chain.end());
            continue;
        }
        auto child = children_.find({chain.back(), function});
        if (child == children_.end()) {
            if (nodes_.size() >= max_nodes_)
                break;
            child = children_.emplace(std::pair(chain.back(), function), nodes_.size()).first;
            nodes_.push_back({.function = function, .parent = chain.back()});
        }
        chain.push_back(child->second);
    }
    for (const std::size_t index : chain)
        nodes_[index].inclusive += weight;
    nodes_[chain.back()].self += weight;
}

void ContextTree::decay(double factor) {
    for (Node& node : nodes_) {
        node.self *= factor;
        node.inclusive *= factor;
    }
    // While there is room, contexts that are each cold stay: together they may make a function hot.
    const bool crowded = nodes_.size() > max_nodes_ / 2;
    const double cold = std::max(least_heat, total() * (crowded ? cold_share : cold_share / 100));

    // No callee is hotter than its caller, so whole subtrees go. `home` is where each node's heat ends up.
    std::vector<Node> kept{nodes_.front()};
    std::vector<std::size_t> home(nodes_.size());
    children_.clear();
    for (std::size_t index = 1; index < nodes_.size(); ++index) {
        Node node = nodes_[index];
        node.parent = home[node.parent];
        if (node.inclusive < cold) {
            home[index] = node.parent;
            kept[node.parent].self += node.self;
        } else {
            home[index] = children_[{node.parent, node.function}] = kept.size();
            kept.push_back(node);
        }
    }
    nodes_ = std::move(kept);
}

double ContextTree::inclusive(FunctionId function) const {
    return sum_of(nodes_, function, &Node::inclusive);
}

double ContextTree::self(FunctionId function) const {
    return sum_of(nodes_, function, &Node::self);
}

bool ContextTree::recursive(FunctionId function) const {
    return std::ranges::any_of(nodes_,
                               [&](const Node& node) { return node.recursive && node.function == function; });
}

std::vector<FunctionHeat> ContextTree::functions() const {
    return by_function(nodes_, std::vector(nodes_.size(), true));
}

std::vector<FunctionHeat> ContextTree::descendants(FunctionId function) const {
    std::vector<bool> below(nodes_.size());
    for (std::size_t index = 1; index < nodes_.size(); ++index) {
        const std::size_t parent = nodes_[index].parent;
        below[index] = parent != 0 && (below[parent] || nodes_[parent].function == function);
    }
    return by_function(nodes_, below);
}

} // namespace halo
