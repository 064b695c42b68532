#pragma once

#include "base/clock.hpp"
#include "elf/records.hpp"
#include "select/context_tree.hpp"

#include <map>

namespace halo {

/// Where a program's time goes, by its samples.
class Heat {
public:
    /// Of a sample's weight, in the program's CPU time.
    static constexpr Seconds half_life = 3s;

    /// `path` starts at the outermost function. A `foreign` sample fell in code that has no IR.
    void add(std::span<const FunctionId> path, bool foreign, Seconds weight);

    [[nodiscard]] const ContextTree& tree() const { return tree_; }
    /// Whether there are enough samples to choose a root by.
    [[nodiscard]] bool has_settled() const;
    [[nodiscard]] double share_of(const FunctionRecord& root) const;
    /// The same without the time below any of the other `roots`.
    [[nodiscard]] double own_share_of(const FunctionRecord& root, std::span<const FunctionId> roots) const;
    [[nodiscard]] bool is_mostly_foreign() const { return foreign_ > 0.9 * tree_.total(); }
    /// Whether work on a section could still pay.
    [[nodiscard]] bool is_warm(const FunctionRecord& root) const;
    /// Hottest first, without what is reached only through the roots that are `apart`.
    [[nodiscard]] std::vector<FunctionId> sampled_below(const FunctionRecord& root,
                                                        std::span<const FunctionId> apart) const;

private:
    [[nodiscard]] std::map<FunctionId, double> own_heat(const FunctionRecord& root,
                                                        std::span<const FunctionId> roots) const;

    ContextTree tree_;
    double foreign_ = 0;
    std::uint64_t samples_ = 0;
    Seconds sampled_{};
    Seconds since_decay_{};
};

} // namespace halo
