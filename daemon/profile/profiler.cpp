#include "profile/profiler.hpp"

#include "base/secret_memory.hpp"

#include <algorithm>
#include <cmath>

namespace halo {
namespace {

constexpr unsigned most_rounds = 4;
constexpr Seconds timing_interval = 30s;
/// A short run is not spent on timing what an earlier run has timed.
constexpr Seconds stored_timing_life = 10s;

} // namespace

Profiler::Profiler(SectionFacts facts, Time now) : facts_(std::move(facts)) {
    if (facts_.call_seconds != 0)
        next_timing_ = now + stored_timing_life;
}

void Profiler::forget_libraries() {
    restart();
    facts_.libraries.clear();
    facts_.slots.clear();
    facts_.empty_slots.clear();
}

void Profiler::restart() {
    facts_.profile = {};
    facts_.shape = {};
    rounds_ = 0;
    doubt_timing();
}

bool Profiler::finds_secrets(pid_t pid, const TuneSettings& settings) {
    if (facts_.keeps_secrets || !settings.specialize || !has_secret_memory(pid))
        return false;
    facts_.keeps_secrets = true;
    facts_.profile = reading_ = {};
    rounds_ = 0;
    return true;
}

void Profiler::timed(const CallTimes& times, Time now) {
    facts_.block_calls = times.block_calls;
    facts_.call_seconds = times.mean_seconds;
    has_long_tail_ |= times.has_long_tail;
    next_timing_ = now + timing_interval;
}

void Profiler::retimed(Seconds call) {
    constexpr Seconds block = 4ms;
    facts_.call_seconds = call.count();
    facts_.block_calls = static_cast<unsigned>(std::clamp(std::ceil(block / call), 1.0, 1e6));
    doubt_timing();
}

void Profiler::stop_events() {
    if (events_)
        event_rates_ = std::exchange(events_, std::nullopt)->features();
}

bool Profiler::may_grow() const {
    return rounds_ < most_rounds;
}

void Profiler::instrumented(std::vector<std::uint64_t> members) {
    ++rounds_;
    members_ = std::move(members);
    reading_ = {};
}

} // namespace halo
