#include "profile/event_counters.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace halo {
namespace {

using Event = EventCounters::Event;

constexpr std::size_t max_threads = 4;

constexpr Event cycles{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES};
constexpr Event instructions{PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS};

constexpr Event read_misses(std::uint64_t cache) {
    return {PERF_TYPE_HW_CACHE,
            cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16};
}

constexpr EventCounters::Ratio hardware_ratios[] = {
    {"pmu.instructions", instructions, cycles, 0.2},
    {"pmu.l1_misses", read_misses(PERF_COUNT_HW_CACHE_L1D), instructions, 10},
    {"pmu.tlb_misses", read_misses(PERF_COUNT_HW_CACHE_DTLB), instructions, 200},
    {"pmu.cache_misses", {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES}, instructions, 100},
    {"pmu.branch_misses", {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES}, instructions, 50},
};

int open_counter(Event event, pid_t thread) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = event.type;
    attributes.config = event.config;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    return syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/// Where events outnumber the PMU's counters, each runs for only a part of the time.
double total_of(const std::vector<Descriptor>& counters) {
    double total = 0;
    for (const Descriptor& counter : counters) {
        struct {
            std::uint64_t count, enabled, running;
        } reading{};
        if (read(counter.get(), &reading, sizeof reading) == sizeof reading && reading.running != 0)
            total += static_cast<double>(reading.count) * reading.enabled / reading.running;
    }
    return total;
}

} // namespace

std::span<const EventCounters::Ratio> EventCounters::hardware() {
    return hardware_ratios;
}

EventCounters::EventCounters(pid_t pid, std::span<const Ratio> ratios) : ratios_(ratios) {
    for (const Ratio& ratio : ratios)
        for (const Event event : {ratio.part, ratio.whole})
            counters_.try_emplace(event);
    std::error_code gone;
    std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", pid), gone);
    for (std::size_t seen = 0; seen < max_threads && task != end(task); ++seen, task.increment(gone))
        for (auto& [event, counters] : counters_)
            if (const int counter = open_counter(event, std::stoi(task->path().filename())); counter >= 0)
                counters.emplace_back(counter);
}

std::map<std::string, double> EventCounters::features() const {
    std::map<std::string, double> features;
    for (const Ratio& ratio : ratios_)
        if (const double whole = total_of(counters_.at(ratio.whole));
            whole > 0 && !counters_.at(ratio.part).empty())
            features[ratio.name] = std::min(ratio.factor * total_of(counters_.at(ratio.part)) / whole, 1.0);
    return features;
}

} // namespace halo
