#include "scenarios.h"

#include "base/descriptor.hpp"
#include "search/strategy.hpp"
#include "tests/bench/service/stage.h"
#include "tests/bench/statistics.h"

#include <numeric>

namespace halo::bench {
namespace {

/// The program's speed after each opening, as a share of its best. The original code stays if it is faster.
std::vector<double> shares_reached(const Prior& prior, std::size_t left_out, Strategy strategy) {
    const Prior::Program& program = prior.programs[left_out];
    const KnobSpace space = knob_space({.functions = 2,
                                        .hot_loops = 1,
                                        .stable_values = 1,
                                        .loop_share = 1,
                                        .nest_share = 1,
                                        .float_reduction = true},
                                       {});
    const double best = std::max(std::ranges::max(program.speedups), 1.0);
    std::vector<double> shares{1 / best};
    Advisor advisor(prior.without(program.family));
    for (const Configuration& opening :
         SearchStrategy::of(strategy).openings(advisor, {program.traits, space, {}, 1}))
        shares.push_back(
            std::max(shares.back(), program.speedups.at(std::ranges::find(prior.configurations, opening) -
                                                        prior.configurations.begin()) /
                                        best));
    shares.resize(11, shares.back());
    return shares;
}

void replay_openings(const Prior& prior, const char* name, Strategy strategy) {
    std::array<double, 11> means{};
    std::vector<double> needed;
    std::vector<double> first_savings;
    std::vector<double> best_savings;
    for (std::size_t left_out = 0; left_out < prior.programs.size(); ++left_out) {
        const std::vector<double> shares = shares_reached(prior, left_out, strategy);
        for (std::size_t count = 0; count < means.size(); ++count)
            means[count] += 100 * shares[count] / prior.programs.size();
        first_savings.push_back(1 - shares[0] / shares[1]);
        best_savings.push_back(1 - shares[0]);
        needed.push_back(std::ranges::lower_bound(shares, 0.95) - shares.begin());
    }
    row(fmt::format("{}: share of the best after 1, 3, 5 and 10 openings; the median number for 95%", name),
        fmt::format("{:.0f}%, {:.0f}%, {:.0f}%, {:.0f}%; {}", means[1], means[3], means[5], means[10],
                    median(needed)));
    row(fmt::format("{}: share of the best saving of time after 1 opening", name),
        fmt::format("{:.0f}%", 100 * std::reduce(first_savings.begin(), first_savings.end()) /
                                   std::reduce(best_savings.begin(), best_savings.end())));
}

/// The voters are selected anew too, without the family that they are tested on.
void replay_votes(const Prior& prior) {
    const std::vector<std::size_t> settings = polyhedral_settings(prior);
    double voted = 0;
    double five_shots = 0;
    std::vector<double> fixed(settings.size());
    unsigned kernels = 0;
    for (const std::string& family : prior.families()) {
        Prior rest = prior.without(family);
        rest.voters = select_voters(rest);
        const Electorate electorate(rest);
        for (const Prior::Program& program : prior.programs) {
            if (!program.has_nests || program.family != family)
                continue;
            std::vector<double> shares;
            for (const std::size_t setting : electorate.rank(program.traits))
                shares.push_back(share_of_best(prior, program, setting));
            voted += shares.front();
            five_shots += *std::max_element(shares.begin(), shares.begin() + 5);
            for (std::size_t index = 0; index < settings.size(); ++index)
                fixed[index] += share_of_best(prior, program, settings[index]);
            ++kernels;
        }
    }
    const auto mean = [&](double sum) { return fmt::format("{:.1f}%", 100 * sum / kernels); };
    row(fmt::format("The voted one of {} polyhedral settings, on {} kernels", settings.size(), kernels),
        mean(voted));
    row("The best of the first five", mean(five_shots));
    row("The best fixed setting, in hindsight", mean(std::ranges::max(fixed)));
    row("A random setting", mean(std::reduce(fixed.begin(), fixed.end()) / fixed.size()));
}

} // namespace

void replay(const Scenario& scenario) {
    const Prior prior = Prior::parse(read_file(scenario.options.prefix / "lib/halo/prior.json"));
    replay_openings(prior, "adaptive", Strategy::Adaptive);
    replay_openings(prior, "similar", Strategy::Similar);
    replay_votes(prior);
}

} // namespace halo::bench
