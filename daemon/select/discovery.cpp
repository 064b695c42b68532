#include "select/discovery.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr Seconds shortest_probe = 250ms;
constexpr Seconds longest_patience = 5min;
/// In a short run, fewer calls than this give a rate that means nothing.
constexpr std::uint32_t least_calls = 8;
/// A short run may end before its probes have seen anything, so several get their chance before a rest.
constexpr unsigned most_fruitless_runs = 8;
constexpr std::size_t most_loops = 16;

} // namespace

std::vector<ChosenSection> Discovery::choose(std::span<const Probe> probes, double cores,
                                             std::span<const FunctionId> existing) const {
    EntryRates rates;
    std::vector<LoopRate> loops;
    const auto add = [&](const FunctionRecord& gate, double rate) {
        if (gate.is_loop())
            loops.push_back({gate.entry, gate.holder, gate.loop_depth, rate});
        else
            rates[gate.entry] = rate;
    };
    for (const Probe& probe : probes)
        add(*probe.gate, probe.rate);
    for (const FunctionId root : existing)
        add(*catalog_.at(root), 0);
    return choose_sections(tree_, rates, cores, existing, loops);
}

std::vector<const FunctionRecord*> Discovery::candidates(Time now, std::span<const FunctionId> existing,
                                                         const std::vector<FunctionId>* only) {
    if (now < next_look_)
        return {};
    const auto eligible = [&](FunctionId id) {
        return catalog_.at(id)->can_be_root() && !rejected_.contains(id) &&
               (!only || std::ranges::count(*only, catalog_.at(id)->function()) != 0) &&
               std::ranges::find(existing, id) == existing.end();
    };
    std::vector<const FunctionRecord*> gates;
    for (const FunctionId id : probe_candidates(tree_, eligible))
        gates.push_back(catalog_.at(id));
    const std::size_t most = gates.size() + most_loops;
    for (const FunctionRecord& loop : catalog_.records())
        if (loop.is_loop() && gates.size() < most && eligible(loop.entry) &&
            tree_.inclusive(loop.holder) >= least_probe_share * tree_.total())
            gates.push_back(&loop);

    // Probing is pointless if even the best answer would add no section.
    std::vector<Probe> hopeful;
    hopeful.reserve(gates.size());
    for (const FunctionRecord* gate : gates)
        hopeful.push_back({gate, 100});
    if (choose(hopeful, 1, existing).empty()) {
        next_look_ = now + 1s;
        gates.clear();
    }
    return gates;
}

void Discovery::reject(FunctionId root) {
    if (rejected_.insert(root).second)
        next_look_ = {};
}

void Discovery::start(Instance& instance, std::span<const FunctionRecord* const> gates, Time now) {
    started_ = now;
    for (const FunctionRecord* gate : gates) {
        const Placement& probe = instance.probe(*gate);
        instance.memory().write(probe.counters, std::uint32_t{0});
        probes_.push_back({gate});
        instance.route(*gate, probe.entry);
    }
}

std::optional<std::vector<ChosenSection>> Discovery::step(Instance& instance, Time now,
                                                          std::span<const FunctionId> existing) {
    const Seconds elapsed = std::max<Seconds>(now - started_, 1ms);
    for (Probe& probe : probes_) {
        if (probe.count < Arena::probe_limit) {
            probe.count = instance.memory().read<std::uint32_t>(instance.probe(*probe.gate).counters);
            probe.rate = probe.count / elapsed.count();
        }
    }
    if (elapsed < shortest_probe)
        return std::nullopt;
    std::vector<ChosenSection> chosen = choose(probes_, instance.process().cores, existing);
    const bool settled = !chosen.empty() && std::ranges::all_of(chosen, [&](const ChosenSection& section) {
        return std::ranges::find(probes_, catalog_.at(section.root), &Probe::gate)->rate >= often_enough;
    });
    if (!settled && elapsed < std::min<Seconds>(2 * patience_, 20s))
        return std::nullopt;

    for (const Probe& probe : std::exchange(probes_, {}))
        instance.route(*probe.gate, 0);
    rest(chosen.empty() ? 2 * patience_ : 1s, now);
    return chosen;
}

std::vector<ChosenSection> Discovery::cut_short(Time now, std::span<const FunctionId> existing) {
    std::erase_if(probes_, [](const Probe& probe) { return probe.count < least_calls; });
    std::vector<ChosenSection> chosen = choose(std::exchange(probes_, {}), 1, existing);
    fruitless_runs_ = chosen.empty() ? fruitless_runs_ + 1 : 0;
    if (fruitless_runs_ > most_fruitless_runs)
        rest(2 * patience_, now);
    return chosen;
}

void Discovery::rest(Seconds patience, Time now) {
    patience_ = std::min(patience, longest_patience);
    next_look_ = now + 2 * patience_;
}

} // namespace halo
