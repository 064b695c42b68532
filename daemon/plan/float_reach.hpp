#pragma once

#include "model/counted_function.hpp"

#include <map>

namespace halo {

/// What each function does with floats, together with all that it calls. Facts may come in any order.
class FloatReach {
public:
    void add(std::uint64_t function, FloatUse use) {
        for (std::vector pending{function}; !pending.empty();) {
            Node& node = nodes_[pending.back()];
            pending.pop_back();
            if (node.use < use) {
                node.use = use;
                pending.insert(pending.end(), node.callers.begin(), node.callers.end());
            }
        }
    }

    void add_call(std::uint64_t caller, std::uint64_t callee) {
        nodes_[callee].callers.push_back(caller);
        add(caller, of(callee));
    }

    [[nodiscard]] FloatUse of(std::uint64_t function) const { return nodes_.at(function).use; }

private:
    struct Node {
        FloatUse use = FloatUse::None;
        std::vector<std::uint64_t> callers;
    };

    std::map<std::uint64_t, Node> nodes_;
};

} // namespace halo
