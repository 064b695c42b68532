#include "engine/section_check.hpp"

#include <algorithm>
#include <ranges>

namespace halo {
namespace {

constexpr std::size_t most_instances = 16;
/// The block of a much faster winner is cut, so that it can be checked as often as others.
constexpr Seconds most_lost_in_pair = 10ms;
constexpr Seconds own_cost = 1ms;
constexpr Seconds rest_after_failure = 2s;
constexpr double far_off = 4;
/// A check may begin just before a run ends, so this many in a row may get no pair.
constexpr unsigned excused_checks = 2;
constexpr unsigned most_empty_checks = 24;

} // namespace

std::vector<std::shared_ptr<Instance>> SectionCheck::choose_instances(Time now) {
    auto ready = workload_.ready_instances(now, most_instances);
    if (ready.size() < 2 || began_in_doubt_)
        return ready;
    const auto cores = std::views::transform(ready, [](const auto& each) { return each->process().cores; });
    return {ready[std::discrete_distribution<std::size_t>(cores.begin(), cores.end())(random_)]};
}

void SectionCheck::start(Subject subject, Time now) {
    subject_ = std::move(subject);
    began_in_doubt_ = books_.check().in_doubt();
    const double slowdown = std::max(books_.check().likely_speedup(subject_.speedup) - 1, 0.01);
    // The winner may have become so slow that no run lasts for a whole block.
    const unsigned most_calls =
        subject_.block_calls >> (std::max(empty_checks_, excused_checks) - excused_checks);
    subject_.block_calls = static_cast<unsigned>(
        std::clamp<double>(most_lost_in_pair / (slowdown * subject_.call), 1, std::max(most_calls, 1U)));
    has_pair_ = false;
    turns_.emplace(Turns::Plan{.section = subject_.root,
                               .harness = subject_.harness,
                               .arms = {subject_.winner, Version()},
                               .block_calls = subject_.block_calls,
                               .block = subject_.block_calls * subject_.call,
                               .feared_slowdown = slowdown,
                               .starts_small = false},
                   timer_, now);
    for (const auto& instance : choose_instances(now))
        if (turns_->enlist(instance, now))
            instances_.push_back(instance);
    if (instances_.empty()) {
        due_ = now + rest_after_failure;
        stop();
    }
}

std::optional<Seconds> SectionCheck::step(Time now) {
    const std::vector<BlockPair> pairs = turns_->step(now);
    books_.lost(turns_->take_loss());
    CheckPace::Costs costs{.own = own_cost};
    Seconds call{};
    for (const auto& [seconds, first_arm] : pairs) {
        // The original did as much work as the winner, and whatever more it took counts as lost.
        books_.ran_winner(Seconds(seconds[0]));
        books_.checked(seconds[1], seconds[0]);
        costs.length += Seconds(seconds[0] + seconds[1]) / pairs.size();
        call += Seconds(seconds[0]) / (subject_.block_calls * pairs.size());
    }
    const bool in_doubt = books_.check().in_doubt();
    const bool is_far_off =
        !pairs.empty() && (call > far_off * subject_.call || far_off * call < subject_.call);
    if (!pairs.empty() && !std::exchange(has_pair_, true))
        empty_checks_ = is_far_off ? 0 : std::max(empty_checks_, 1U) - 1;
    if (turns_->deserted(now)) {
        empty_checks_ = std::min(empty_checks_ + !has_pair_, most_empty_checks);
        // Checks that follow each other at once leave experiments no turn.
        due_ =
            turns_->first_instance() || empty_checks_ == most_empty_checks ? now + rest_after_failure : now;
        stop();
    } else if (!pairs.empty() && (!in_doubt || !began_in_doubt_ || is_far_off)) {
        const double speedup = books_.check().likely_speedup(subject_.speedup);
        costs.lost = costs.length * (speedup - 1) / (speedup + 1);
        due_ = in_doubt ? now : now + workload_.check_pace().rest_after(costs, false);
        stop();
    }
    return is_far_off ? std::optional(call) : std::nullopt;
}

void SectionCheck::stop() {
    turns_.reset();
    for (const auto& each : std::exchange(instances_, {}))
        if (const auto instance = each.lock())
            workload_.redeploy(instance);
}

} // namespace halo
