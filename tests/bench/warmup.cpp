#include "warmup.h"

#include "statistics.h"

namespace halo::bench {

namespace {

constexpr double interval_seconds = 0.5;
constexpr int intervals_per_poll = 2;
constexpr int settled_polls_needed = 3;

/// A smaller speed-up cannot be told from noise, so no time is derived from it.
constexpr double least_gain = 1.02;

/// The median of values[first, first + count), cut to what exists.
double window_median(const std::vector<double>& values, ptrdiff_t first, ptrdiff_t count) {
    return median({values.begin() + std::max<ptrdiff_t>(first, 0),
                   values.begin() + std::min(first + count, std::ssize(values))});
}

} // namespace

Warmup warm_up(Server& tuned, Server& reference, const std::vector<std::string>& answers,
               double max_seconds) {
    const auto start = std::chrono::steady_clock::now();
    auto elapsed = [&] {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };

    Warmup warmup;
    std::vector<int> lap_counts;
    std::vector<double> reference_laps;
    int number = 0;
    int settled_polls = 0;
    while (elapsed() < max_seconds && settled_polls < settled_polls_needed) {
        Interval interval;
        int laps = 0;
        for (const double end = elapsed() + interval_seconds; elapsed() < end; laps++) {
            number = (number + 1) % training_laps;
            interval.seconds += tuned.checked_lap(number, answers[number]);
        }
        interval.end = elapsed();
        warmup.intervals.push_back(interval);
        lap_counts.push_back(laps);
        reference_laps.push_back(reference.checked_lap(number, answers[number]));
        if (warmup.intervals.size() % intervals_per_poll == 0)
            settled_polls = tuned.status().settled ? settled_polls + 1 : 0;
    }
    // One reference lap is noisy, but the machine's speed drifts too much for a single overall figure.
    for (ptrdiff_t i = 0; i < std::ssize(lap_counts); i++)
        warmup.intervals[i].reference_seconds = lap_counts[i] * window_median(reference_laps, i - 2, 5);

    tuned.pause();
    const TuningStatus status = tuned.status();
    warmup.settled = settled_polls >= settled_polls_needed;
    warmup.halo_cpu_seconds = status.cpu_seconds;
    warmup.peak_megabytes = status.peak_megabytes;
    warmup.reported_speedup = status.speedup;
    warmup.ledger_seconds = status.ledger_seconds;
    warmup.trials = status.trials;
    return warmup;
}

std::optional<double> seconds_to_gain(const PeerResult& result) {
    if (result.speedup < least_gain)
        return std::nullopt;
    const double target = 1 + 0.95 * (result.speedup - 1);
    std::vector<double> speedups;
    speedups.reserve(result.warmup.intervals.size());
    for (const auto& interval : result.warmup.intervals)
        speedups.push_back(interval.speedup());
    for (ptrdiff_t i = 0; i < std::ssize(speedups); i++)
        if (speedups[i] >= target && window_median(speedups, i, 3) >= target)
            return result.warmup.intervals[i].end;
    return std::nullopt;
}

std::optional<double> seconds_to_earn_back(const PeerResult& result) {
    if (result.speedup < least_gain)
        return std::nullopt;
    double debt = result.warmup.halo_cpu_seconds;
    double now = 0;
    std::optional<double> repaid;
    for (const auto& interval : result.warmup.intervals) {
        debt -= interval.reference_seconds - interval.seconds;
        now = interval.end;
        if (debt > 0)
            repaid.reset();
        else if (!repaid)
            repaid = now;
    }
    return repaid.value_or(now + debt / (result.speedup - 1));
}

} // namespace halo::bench
