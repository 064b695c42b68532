#include "select/census.hpp"

#include "base/bytes.hpp"
#include "base/digest.hpp"
#include "processor/host.hpp"
#include "target/probes.hpp"

namespace halo {
namespace {

constexpr std::uint32_t call_limit = 4096;
constexpr Seconds wanted_time = 3s;
/// It also ends once no new function has turned up for this long.
constexpr Seconds quiet_time = 1s;
constexpr Seconds least_time = 300ms;

} // namespace

Census::Census(const Catalog& catalog, std::vector<const FunctionRecord*> gates)
    : catalog_(catalog), gates_(std::move(gates)), probes_(make_probes(gates_, call_limit)) {
    probes_.pools_counters = true;
    for (const FunctionRecord* gate : gates_)
        name_ += std::to_string(gate->gate);
    name_ = digest(name_);
    for (const FunctionRecord& record : catalog.records())
        if (record.is_loop())
            tally_of(record);
}

Routes Census::routes(std::uint64_t start, Routes routes) const {
    for (std::size_t index = 0; index < gates_.size(); ++index)
        if (const auto route = std::ranges::lower_bound(routes, gates_[index]->gate, {}, &Route::gate);
            route != routes.end() && route->gate == gates_[index]->gate)
            route->target = start + index * host::probe_size;
    return routes;
}

Tally& Census::tally_of(const FunctionRecord& function) {
    const auto [known, added] = tallies_.try_emplace(function.entry);
    if (added)
        known->second = {.function = function.entry,
                         .holder = function.holder,
                         .bytes = catalog_.size_of(function.is_loop() && catalog_.at(function.holder)
                                                       ? *catalog_.at(function.holder)
                                                       : function),
                         .has_gate = function.gate != 0};
    return known->second;
}

void Census::sampled(const CallPath& path, Seconds weight) {
    total_ += weight;
    for (const FunctionId function : std::set(path.functions.begin(), path.functions.end()))
        if (const FunctionRecord* record = catalog_.at(function))
            tally_of(*record).inclusive += weight;
    if (!path.ends_elsewhere && !path.functions.empty() && tallies_.contains(path.functions.back()))
        tallies_.at(path.functions.back()).self += weight;
}

void Census::counted(std::span<const char> counters) {
    for (std::size_t index = 0; index < gates_.size(); ++index) {
        const auto calls =
            read_at<std::uint32_t>({counters.data(), counters.size()}, index * sizeof(std::uint32_t));
        if (calls == 0)
            continue;
        Tally& tally = tally_of(*gates_[index]);
        if (tally.calls == 0)
            grew_ = total_;
        tally.calls = std::max(tally.calls, std::min(calls, call_limit));
        if (tally.calls == call_limit && !tally.limit_reached)
            tally.limit_reached = total_;
    }
}

bool Census::has_enough(bool hurried) const {
    return total_ >= (hurried ? least_time : std::min(wanted_time, grew_ + quiet_time));
}

HotSetChoice Census::result() const {
    std::vector<Tally> all;
    all.reserve(tallies_.size());
    for (const auto& [function, tally] : tallies_)
        all.push_back(tally);
    return choose_hot_set(all, total_);
}

} // namespace halo
