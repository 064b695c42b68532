#pragma once

#include "profile/pooled_profile.hpp"

#include <functional>

namespace halo {

/// The functions of an image, and the calls between them that were counted.
class CallGraph {
public:
    struct Call {
        std::size_t callee = 0;
        std::uint64_t count = 0;
        bool is_direct = false; ///< it needs no door
    };
    struct Node {
        const FunctionProfile* profile = nullptr;
        std::vector<Call> calls;          ///< the commonest first
        FloatUse floats = FloatUse::None; ///< of all that it reaches

        [[nodiscard]] std::uint64_t entry() const { return profile->shape.entry; }
        [[nodiscard]] std::uint32_t size() const { return profile->shape.instructions; }
    };

    /// The profiles must outlive the graph.
    explicit CallGraph(std::span<const FunctionProfile* const> members);

    /// Makes as many calls direct as form no cycle, but for those of a function that `needs_door`.
    void choose_direct_calls(const std::function<bool(std::uint64_t)>& needs_door);

    [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

private:
    std::vector<Node> nodes_;
};

} // namespace halo
