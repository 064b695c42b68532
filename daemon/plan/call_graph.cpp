#include "plan/call_graph.hpp"

#include "model/shard.hpp"
#include "plan/float_reach.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace halo {

CallGraph::CallGraph(std::span<const FunctionProfile* const> members) {
    std::map<std::uint64_t, std::size_t> indices;
    FloatReach floats;
    for (const FunctionProfile* member : members) {
        indices[member->shape.entry] = nodes_.size();
        nodes_.push_back({.profile = member});
        floats.add(member->shape.entry, member->shape.floats);
    }
    for (Node& node : nodes_) {
        std::map<std::uint64_t, std::uint64_t> counts;
        for (const auto& [word, callee] : node.profile->shape.calls)
            counts[callee] += node.profile->counts[word];
        for (const FunctionProfile::Targets& targets : node.profile->targets) {
            double total = 0;
            for (const auto& [target, count] : targets)
                total += static_cast<double>(count);
            for (const auto& [target, count] : targets)
                if (static_cast<double>(count) >= promoted_share * total)
                    counts[target] += count;
        }
        for (const auto& [callee, count] : counts)
            if (const auto index = indices.find(callee); count != 0 && index != indices.end())
                node.calls.push_back({index->second, count});
        for (const Call& call : node.calls)
            floats.add_call(node.entry(), nodes_[call.callee].entry());
        std::ranges::sort(node.calls, std::greater(), &Call::count);
    }
    for (Node& node : nodes_)
        node.floats = floats.of(node.entry());
}

// A depth-first search, from where calls come in from outside, leaves out just the calls that lead back up.
void CallGraph::choose_direct_calls(const std::function<bool(std::uint64_t)>& needs_door) {
    std::vector<double> explained(nodes_.size());
    for (const Node& node : nodes_)
        for (const Call& call : node.calls)
            explained[call.callee] += static_cast<double>(call.count) /
                                      static_cast<double>(nodes_[call.callee].profile->entries() + 1);
    std::vector<std::size_t> starts(nodes_.size());
    std::iota(starts.begin(), starts.end(), 0);
    std::ranges::sort(starts, {}, [&](std::size_t index) { return explained[index]; });

    enum class State : std::uint8_t { New, Open, Done };
    std::vector<State> states(nodes_.size());
    std::vector<std::pair<std::size_t, std::size_t>> path; // each node, and its next call
    for (const std::size_t start : starts) {
        if (states[start] == State::New)
            path.emplace_back(start, 0);
        while (!path.empty()) {
            auto& [index, next] = path.back();
            Node& node = nodes_[index];
            states[index] = State::Open;
            if (next < node.calls.size()) {
                Call& call = node.calls[next++];
                call.is_direct =
                    states[call.callee] != State::Open && !needs_door(nodes_[call.callee].entry());
                if (call.is_direct && states[call.callee] == State::New)
                    path.emplace_back(call.callee, 0);
                continue;
            }
            states[index] = State::Done;
            path.pop_back();
        }
    }
}

} // namespace halo
