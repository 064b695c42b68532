#pragma once

#include "model/job.hpp"
#include "profile/event_counters.hpp"
#include "store/store.hpp"
#include "tune/tuner.hpp"

namespace halo {

class Program;

/// One section's exchange with what is known beyond it: the prior, the store's precedents, and the fleet.
class Learner {
public:
    /// `name` outlasts a release of the program.
    Learner(const Program& program, SectionKey key, std::string name);

    /// Hardware counters run between these two calls, if there are any.
    void start_counters(pid_t pid);
    void stop_counters();

    /// Takes the worker's traits into `facts`, with what they promise. A complete profile also gets openings.
    void prepare(SectionFacts& facts, Traits traits) const;
    /// Shows the fleet that this host is searching, and passes its advice on. `tuner` may be null.
    void consult(Tuner* tuner);
    /// Tells the store and the fleet what the search has found.
    void share(const SectionFacts& facts, const History& history);

private:
    const Program& program_;
    SectionKey key_;
    std::string name_;
    std::string subject_;
    std::optional<EventCounters> counters_;
    std::map<std::string, double> counted_;
    std::map<Configuration, double> reported_;
};

} // namespace halo
