#include "select/heat.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace halo {
namespace {

/// Before a root is chosen. The first is for a machine that can afford few samples.
constexpr unsigned first_samples = 40;
constexpr Seconds first_sampled = 300ms;
/// Heat fades with the program's own CPU time, so a pause forgets nothing.
constexpr double warm_share = 0.02;

} // namespace

void Heat::add(std::span<const FunctionId> path, bool foreign, Seconds weight) {
    tree_.add(path, weight.count());
    foreign_ += foreign ? weight.count() : 0;
    ++samples_;
    sampled_ += weight;
    since_decay_ += weight;
    if (since_decay_ > half_life / 4) {
        const double kept = std::exp2(-std::exchange(since_decay_, {}) / half_life);
        tree_.decay(kept);
        foreign_ *= kept;
    }
}

bool Heat::has_settled() const {
    return samples_ >= first_samples && sampled_ >= first_sampled;
}

double Heat::share_of(const FunctionRecord& root) const {
    return tree_.total() > 0 ? tree_.inclusive(root.function()) / tree_.total() : 0;
}

std::map<FunctionId, double> Heat::own_heat(const FunctionRecord& root,
                                            std::span<const FunctionId> roots) const {
    const std::span nodes = tree_.nodes();
    std::vector<bool> own(nodes.size());
    std::map<FunctionId, double> heat;
    for (std::size_t index = 1; index < nodes.size(); ++index) {
        const ContextTree::Node& node = nodes[index];
        own[index] = node.function == root.function() ||
                     (own[node.parent] && std::ranges::find(roots, node.function) == roots.end());
        if (own[index])
            heat[node.function] += node.self;
    }
    return heat;
}

double Heat::own_share_of(const FunctionRecord& root, std::span<const FunctionId> roots) const {
    double heat = 0;
    for (const auto& [function, self] : own_heat(root, roots))
        heat += self;
    return heat > 0 ? heat / tree_.total() : 0;
}

bool Heat::is_warm(const FunctionRecord& root) const {
    // A stored section is given the benefit of the doubt.
    return tree_.total() < 1 || share_of(root) >= warm_share;
}

std::vector<FunctionId> Heat::sampled_below(const FunctionRecord& root,
                                            std::span<const FunctionId> apart) const {
    const std::map<FunctionId, double> own = own_heat(root, apart);
    std::vector<FunctionId> entries;
    for (const FunctionHeat& each : tree_.descendants(root.function()))
        if (own.contains(each.function))
            entries.push_back(each.function);
    return entries;
}

} // namespace halo
