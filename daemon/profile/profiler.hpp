#pragma once

#include "base/clock.hpp"
#include "model/job.hpp"
#include "profile/call_timing.hpp"
#include "profile/event_counters.hpp"

#include <sys/types.h>

#include <utility>

namespace halo {

/// Gathers the facts of one section: how long its calls take, and its counts and values. Those come in
/// rounds, since each instrumented version shows which further callees are hot.
class Profiler {
public:
    /// Goes on from stored facts.
    Profiler(SectionFacts facts, Time now);

    [[nodiscard]] const SectionFacts& facts() const { return facts_; }
    [[nodiscard]] SectionFacts& facts() { return facts_; }
    [[nodiscard]] bool is_complete() const { return facts_.shape.functions != 0; }
    /// Drops the counts and the values, and has the calls timed again.
    void restart();
    /// The same, and drops what it knows of how the module is linked.
    void forget_libraries();
    /// A value may have come from any of a process's memory, so once one has locked or undumpable memory, the
    /// rounds start again and take no values at all. Returns whether that has just happened.
    bool finds_secrets(pid_t pid, const TuneSettings& settings);

    [[nodiscard]] bool wants_timing(Time now) const { return now >= next_timing_; }
    void doubt_timing() { next_timing_ = {}; }
    void timed(const CallTimes& times, Time now);
    /// Makes do with a rough figure until the calls have been timed again.
    void retimed(Seconds call);
    /// Whether some timing has met calls that are far longer than the rest.
    [[nodiscard]] bool has_long_tail() const { return has_long_tail_; }

    /// Has the processor count a process's events, such as cache misses, until stop_events().
    void count_events(pid_t pid) { events_.emplace(pid, EventCounters::hardware()); }
    void stop_events();
    [[nodiscard]] const std::map<std::string, double>& event_rates() const { return event_rates_; }

    /// Whether the next round may take in further callees.
    [[nodiscard]] bool may_grow() const;
    [[nodiscard]] unsigned rounds() const { return rounds_; }
    /// A round begins, with a version that counts in these functions.
    void instrumented(std::vector<std::uint64_t> members);
    [[nodiscard]] const std::vector<std::uint64_t>& members() const { return members_; }
    /// Replaces this round's earlier readings.
    void counted(LiveProfile counts) { reading_ = std::move(counts); }
    [[nodiscard]] bool has_counts() const { return !reading_.members.empty(); }
    /// Its last reading goes into the facts.
    void end_round() { facts_.profile = std::exchange(reading_, {}); }
    /// Forgets the readings, before the same version counts in another process.
    void drop_counts() { reading_ = {}; }
    void complete(const JobResult& last) {
        facts_.shape = last.shape;
        facts_.profile.likeness = last.likeness;
    }

private:
    SectionFacts facts_;
    unsigned rounds_ = 0;
    std::vector<std::uint64_t> members_;
    LiveProfile reading_;
    Time next_timing_{};
    bool has_long_tail_ = false;
    std::optional<EventCounters> events_;
    std::map<std::string, double> event_rates_;
};

} // namespace halo
