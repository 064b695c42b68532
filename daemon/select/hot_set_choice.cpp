#include "select/hot_set_choice.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr std::size_t spread_functions = 16;
/// A program is large if it calls this many gated functions this often.
constexpr std::size_t large_program = 32;
constexpr std::uint32_t busy_calls = 64;
constexpr std::uint32_t least_calls = 4;
/// A call stays in the code in which it began, and so do its callees. A long one would hold up each turn.
constexpr Seconds longest_mean_call = 250ms;
constexpr double resident_share = 0.25;
constexpr double valued_share = 0.02;
constexpr double kernel_share = 0.25;
constexpr std::uint64_t largest_kernel = 4096; // bytes
constexpr Seconds shortest_kernel_call = 20us;
/// Instrumented code is slow, so a loop leaves it soon.
constexpr std::uint64_t busy_loop_chunk = 16;
constexpr std::uint64_t most_bytes = 8 << 20;

Seconds mean_call(const Tally& tally, Seconds total) {
    return tally.inclusive * (tally.limit_reached.value_or(total) / total) / std::max(tally.calls, 1U);
}

bool returns_soon(const Tally& tally, Seconds total) {
    return tally.calls >= least_calls && mean_call(tally, total) <= longest_mean_call;
}

} // namespace

bool is_spread(const ContextTree& tree) {
    return std::ranges::count_if(tree.functions(), [](const FunctionHeat& each) { return each.self > 0; }) >=
           std::ptrdiff_t{spread_functions};
}

HotSetChoice choose_hot_set(std::span<const Tally> tallies, Seconds total) {
    HotSetChoice choice;
    std::set<FunctionId> holders;
    std::size_t busy = 0;
    const auto tally_of = [&](FunctionId function) {
        const auto found = std::ranges::lower_bound(tallies, function, {}, &Tally::function);
        return found != tallies.end() && found->function == function ? *found : Tally();
    };
    // An interpreter may be called all the time, and yet have one call that never ends.
    const auto stays_in = [&](FunctionId function) {
        const Tally tally = tally_of(function);
        return !returns_soon(tally, total) || tally.inclusive > resident_share * total;
    };
    for (const Tally& each : tallies) {
        busy += each.calls >= busy_calls;
        if (each.holder != 0 && stays_in(each.holder))
            holders.insert(each.holder);
        else if (each.holder == 0 && each.self >= kernel_share * total && each.bytes <= largest_kernel &&
                 each.has_gate && mean_call(each, total) >= shortest_kernel_call)
            choice.kernels.insert(each.function);
    }
    choice.is_large = busy >= large_program;

    std::vector<const Tally*> chosen;
    for (const Tally& each : tallies) {
        // The copy of a loop's function lacks the loop's gate, so it is one or the other.
        if (holders.contains(each.function) || (each.holder != 0 && !holders.contains(each.holder)))
            continue;
        if (each.has_gate ? returns_soon(each, total) : each.self > 0s)
            chosen.push_back(&each);
    }
    std::ranges::sort(chosen, std::greater(),
                      [](const Tally* each) { return std::pair(each->self, each->calls); });
    std::uint64_t bytes = 0;
    for (const Tally* each : chosen) {
        bytes += each->bytes;
        if (bytes <= most_bytes)
            (choice.kernels.contains(each->holder ? each->holder : each->function) ? choice.kernel_members
                                                                                   : choice.members)
                .push_back({.entry = each->function, .chunk = each->limit_reached ? busy_loop_chunk : 1});
    }
    for (const Tally* each : chosen)
        if (tally_of(each->holder ? each->holder : each->function).self >= valued_share * total)
            choice.valued.insert(each->function);
    std::ranges::sort(choice.members, {}, &ShardFunction::entry);
    return choice;
}

} // namespace halo
