#include "report/gains.hpp"

#include <algorithm>

namespace halo {
namespace {

std::optional<double> payback_of(const Contribution& all, double cores, double budget) {
    const Seconds owed = all.spent + all.to_spend - all.saved;
    if (all.saving > 0 && owed <= 0s)
        return 0;
    if (all.saving > 0 && cores > 0)
        return (owed / (all.saving * cores)).count();
    if (all.likely_saving > 0 && cores > 0)
        return (all.to_spend / budget + std::max<Seconds>(owed, 0s) / (all.likely_saving * cores)).count();
    return std::nullopt;
}

} // namespace

void Gains::add(const Module& module, const Contribution& part) {
    Sum& sum =
        sums_.try_emplace({module.exe, module.uid, module.container.value_or(Container()).realm}, Sum{module})
            .first->second;
    sum.cores = std::max(sum.cores, module.cores);
    Contribution& all = sum.all;
    all.saving += part.saving;
    all.margin = all.margin && part.margin ? std::optional(*all.margin + *part.margin) : std::nullopt;
    all.likely_saving += part.likely_saving;
    all.to_spend += part.to_spend;
    all.spent += part.spent;
    all.saved += part.saved;
    // The largest part that is at work speaks for the program.
    if (!part.activity.empty() && (all.activity.empty() || std::pair(part.is_at_work, part.share) >
                                                               std::pair(all.is_at_work, all.share))) {
        all.activity = part.activity;
        all.is_at_work = part.is_at_work;
        all.share = part.share;
    }
}

std::vector<ProgramGain> Gains::list(const Status& status) const {
    std::vector<ProgramGain> gains;
    for (const auto& [program, sum] : sums_) {
        const Contribution& all = sum.all;
        ProgramGain gain{.id = sum.first.key.substr(0, 12),
                         .uid = sum.first.uid,
                         .exe = sum.first.exe,
                         .cpu_percent = 100 * sum.cores,
                         .speedup = 1 + all.saving,
                         .spent_seconds = all.spent.count(),
                         .saved_seconds = all.saved.count(),
                         .activity = all.is_at_work || all.saving == 0 ? all.activity : "",
                         .payback_seconds = payback_of(all, sum.cores, status.budget_cpu),
                         .container_image = kind_of(sum.first.container)};
        if (all.margin && all.saving != 0) {
            gain.low = std::max(gain.speedup - *all.margin, 0.0);
            gain.high = gain.speedup + *all.margin;
        }
        if (all.is_at_work && status.paused)
            gain.activity = "waiting for `haloctl resume`";
        else if (all.is_at_work && sum.cores == 0)
            gain.activity = "waiting for it to be busy again";
        else if (all.is_at_work && status.backing_off)
            gain.activity += ", but " + *status.backing_off;
        gains.push_back(std::move(gain));
    }
    std::ranges::sort(gains, std::greater(), &ProgramGain::cpu_percent);
    return gains;
}

} // namespace halo
