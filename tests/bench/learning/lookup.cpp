#include "scenarios.h"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/resident_memory.hpp"
#include "search/strategy.hpp"
#include "store/store.hpp"
#include "tests/bench/service/stage.h"
#include "tests/bench/statistics.h"

#include <unistd.h>

#include <random>

namespace halo::bench {
namespace {

constexpr unsigned precedent_count = 100'000;
constexpr unsigned questions = 50;

/// Pieces of real DNA, up to the longest that there can be.
Traits invent(const Prior& prior, unsigned seed) {
    std::mt19937 random(seed);
    Traits traits = prior.programs[random() % prior.programs.size()].traits;
    traits.dna.clear();
    for (const std::size_t length = 24 + random() % (Traits::max_dna - 40); traits.dna.size() < length;) {
        const std::string& source = prior.programs[random() % prior.programs.size()].traits.dna;
        traits.dna += source.substr(random() % source.size(), 8);
    }
    return traits;
}

/// Only this one's winner tells it from the others.
const Configuration sought{{"jam", 8}, {"level", 2}};

} // namespace

void lookup(const Scenario& scenario) {
    const Prior prior = Prior::parse(read_file(scenario.options.prefix / "lib/halo/prior.json"));
    const fs::path state = scenario.options.work / "lookup";
    fs::remove_all(state);
    wait_for_machine(in_own_machine([&] {
        Store store(state);
        for (unsigned number = 0; number < precedent_count; ++number) {
            std::vector<Finding> findings(4, {prior.configurations[number % prior.configurations.size()], 2});
            if (number < questions)
                findings.front().configuration = sought;
            store.save({fmt::format("{:064}", number), 0}, fmt::format("/usr/bin/program-{}", number),
                       fmt::format("main in program-{}", number), {invent(prior, number), findings});
        }
    }));

    Store store(state);
    Advisor advisor(prior);
    const KnobSpace space = knob_space({.loop_share = 1, .nest_share = 1}, {});
    std::vector<double> milliseconds;
    unsigned found = 0;
    for (unsigned number = 0; number < questions; ++number) {
        Traits edited = invent(prior, number);
        edited.dna.insert(edited.dna.size() / 2, "JF");
        const Time start = Clock::now();
        found += SearchStrategy::of(Strategy::Adaptive)
                     .openings(advisor,
                               {edited, space, store.precedents_like(edited.dna, "main in a new program"), 1})
                     .front() == sought;
        milliseconds.push_back(1000 * (Time(Clock::now()) - start).count());
    }
    row(fmt::format("A look-up among {} precedents, in a store of {:.0f} MB", precedent_count,
                    fs::file_size(state / "store.db") / 1e6),
        fmt::format("{:.0f} ms, {:.0f} ms at worst, in a process of {:.0f} MB; {} of {} found their original",
                    median(milliseconds), std::ranges::max(milliseconds), resident_memory_of(getpid()) / 1e6,
                    found, questions));
}

} // namespace halo::bench
