#include "worker/optimize/specialise.hpp"

#include "worker/instrument/timing.hpp"

#include <llvm/IR/Dominators.h>

#include <algorithm>

using namespace llvm;

namespace halo::worker {
namespace {

using Role = Candidate::Role;

constexpr unsigned most_versions = 3;
constexpr double dominant_share = 0.99;
constexpr double cost_of_a_guard = 2; // in instructions
constexpr double least_gain = 0.002;  // of the section's work

/// Instructions that a constant would save at one use.
double gain_of(Candidate::Use use, const Counts& counts, const LoopInfo& loops, int level) {
    const auto executions = static_cast<double>(counts.of(*use.user));
    if (use.role == Role::Divisor || use.role == Role::Size)
        return 20 * executions;
    if (use.role == Role::Flag || use.role == Role::Shift)
        return 1.5 * executions;
    if (level < 2)
        return 0;
    // The shape of a nest matters to all that runs inside it.
    double inside = 0;
    if (const Loop* loop = loops.getLoopFor(use.user->getParent()))
        for (const BasicBlock* block : loop->blocks())
            inside += counts.work(*block);
    return 1.5 * executions + 0.02 * inside;
}

/// The fewest values that make up nearly all that were seen; none if that takes too many.
std::vector<std::uint64_t> dominant_values(const Histogram& seen) {
    std::vector<std::uint64_t> values;
    std::uint64_t covered = 0;
    for (const auto& [value, count] : ArrayRef(seen.bins).take_front(most_versions)) {
        // A value seen once beside others is no evidence that it comes back.
        if (count < 2 && seen.bins.size() > 1)
            break;
        values.push_back(value);
        covered += count;
        if (static_cast<double>(covered) >= dominant_share * static_cast<double>(seen.total))
            return values;
    }
    return {};
}

/// Two sites that split their counts alike most likely change together, as a width and its stride do.
bool change_together(const Histogram& a, const Histogram& b) {
    return std::ranges::equal(a.bins, b.bins, [&](const auto& x, const auto& y) {
        return std::abs(static_cast<double>(x.count) / static_cast<double>(a.total) -
                        static_cast<double>(y.count) / static_cast<double>(b.total)) < 1e-6;
    });
}

} // namespace

std::vector<Assumption> choose_assumptions(const Function& function, const Counts& counts, int level) {
    std::vector<Assumption> chosen;
    const auto sites = counts.values.find(&function);
    if (level == 0 || sites == counts.values.end())
        return chosen;
    const DominatorTree dominators(const_cast<Function&>(function));
    const LoopInfo loops(dominators);
    const std::pair<Candidate, Histogram>* selector = nullptr;
    for (const auto& site : sites->second) {
        const auto& [candidate, seen] = site;
        std::vector<std::uint64_t> values = dominant_values(seen);
        double gain = -cost_of_a_guard * static_cast<double>(seen.total);
        for (const Candidate::Use use : candidate.uses)
            gain += gain_of(use, counts, loops, level);
        if (values.empty() || gain < least_gain * counts.total_work * static_cast<double>(values.size()))
            continue;
        // One site picks the version. Others may have several values only if they follow it.
        if (values.size() > 1 && !selector)
            selector = &site;
        else if (values.size() > 1 &&
                 !(change_together(selector->second, seen) &&
                   dominators.dominates(selector->first.source, &*point_after(*candidate.source))))
            continue;
        chosen.push_back({candidate.source, std::move(values)});
    }
    return chosen;
}

} // namespace halo::worker
