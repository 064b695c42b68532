#include "host.h"

#include "tests/bench/statistics.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace halo::bench {
namespace {

constexpr int measured_laps = 7;

} // namespace

double speedup_after(const Climb& climb, unsigned trials) {
    return std::prev(std::ranges::upper_bound(climb, trials, {}, &Milestone::trials))->speedup;
}

double trials_to_reach(const Climb& climb, double speedup) {
    const auto first =
        std::ranges::find_if(climb, [&](const Milestone& each) { return each.speedup >= speedup; });
    return first == climb.end() ? HUGE_VAL : first->trials;
}

Host::Host(const Scenario& scenario, const std::string& name, const std::string& tune,
           const std::string& daemon_options)
    : stage_(scenario, name) {
    stage_.allow("max_slowdown = '25%'\npayback = 'off'\n" + tune);
    stage_.start_daemon("-v --set budget.cpu=100% " + daemon_options);
}

void Host::serve(const Program& program, const std::string& name) {
    for (const SectionStatus& section : status_.sections)
        replaced_.insert(section.id);
    plain_ = stage_.serve(program, Toolchain::Clang);
    tuned_ = stage_.serve(program, Toolchain::Halo, name);
    status_ = {};
}

bool Host::work() {
    tuned_->lap(laps_++);
    status_ = stage_.machine.status();
    std::erase_if(status_.sections, [&](const SectionStatus& each) { return replaced_.contains(each.id); });
    return is_done();
}

unsigned Host::trials() const {
    unsigned trials = 0;
    for (const SectionStatus& section : status_.sections)
        trials += section.trials;
    return trials;
}

double Host::measure() {
    stage_.machine.call("Pause");
    std::vector<double> ratios;
    for (int round = 0; round < measured_laps; ++round, ++laps_) {
        const auto [seconds, answer] = plain_->lap(laps_);
        ratios.push_back(seconds / tuned_->checked_lap(laps_, answer));
    }
    stage_.machine.call("Resume");
    return median(ratios);
}

Climb Host::climb(unsigned most_trials, Seconds longest) {
    Climb climb{{}};
    std::string measured;
    for (const Time end = Clock::now() + longest; trials() < most_trials && Clock::now() < end;) {
        const bool done = work();
        std::string winners;
        for (const SectionStatus& section : status_.sections)
            winners += section.configuration;
        if (std::exchange(measured, winners) != winners)
            climb.push_back({trials(), measure()});
        if (done)
            break;
    }
    return climb;
}

} // namespace halo::bench
