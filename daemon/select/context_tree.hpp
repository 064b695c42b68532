#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

namespace halo {

/// Names a function or a loop; its meaning is the caller's.
using FunctionId = std::uint64_t;

struct FunctionHeat {
    FunctionId function = 0;
    double self = 0;
    double inclusive = 0; ///< with all that it calls
};

/// Where a program has lately spent its time, by chain of calls. Heat is in the unit of the added weights.
/// A recursive call is folded into the ancestor that it repeats, so no chain holds a function twice.
class ContextTree {
public:
    struct Node {
        FunctionId function = 0;
        std::size_t parent = 0;
        double self = 0;
        double inclusive = 0;
        bool recursive = false; ///< was seen on a cycle of calls
    };

    explicit ContextTree(std::size_t max_nodes = 4096) : max_nodes_(max_nodes) {}

    /// `path` starts at the outermost caller. In a full tree, the heat goes to the part that is known.
    void add(std::span<const FunctionId> path, double weight);
    /// Multiplies all heat by `factor`, and merges the nodes that have gone cold into their callers.
    void decay(double factor);

    [[nodiscard]] double total() const { return nodes_.front().inclusive; }
    /// These three sum up all the contexts of a function.
    [[nodiscard]] double inclusive(FunctionId function) const;
    [[nodiscard]] double self(FunctionId function) const;
    [[nodiscard]] bool recursive(FunctionId function) const;
    /// Every function, hottest first by inclusive heat.
    [[nodiscard]] std::vector<FunctionHeat> functions() const;
    /// The functions sampled below `function`, with the heat that they have there, in the same order.
    [[nodiscard]] std::vector<FunctionHeat> descendants(FunctionId function) const;

    /// Callers come before their callees. The first node is above all paths and stands for no function.
    [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }

private:
    std::size_t max_nodes_;
    std::vector<Node> nodes_{1};
    std::map<std::pair<std::size_t, FunctionId>, std::size_t> children_; ///< by parent and function
};

} // namespace halo
