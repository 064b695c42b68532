#include "worker/optimize/likeness.hpp"

#include "base/digest.hpp"
#include "worker/optimize/specialise.hpp"

#include <fmt/format.h>
#include <llvm/IR/InstIterator.h>

#include <cmath>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr double cold_share = 0.002;
constexpr double usual_share = 0.1;

/// In steps of a factor of four. No step lies at a round share, which noise would put on either side.
int rank_of(double work, double total) {
    return work <= cold_share * total ? -1 : std::ilogb(1.37 * total / work) / 2;
}

std::string constants_of(const Function& function, const Counts& counts, int level) {
    std::string text;
    for (Assumption& assumption : choose_assumptions(function, counts, level)) {
        const auto& sites = counts.values.at(&function);
        const auto site =
            find_if(sites, [&](const auto& each) { return each.first.source == assumption.source; });
        llvm::sort(assumption.values);
        text += fmt::format("{}={};", site - sites.begin(), fmt::join(assumption.values, ","));
    }
    return text;
}

std::string targets_of(const Histogram& seen) {
    std::set<std::uint64_t> usual;
    for (const auto& [entry, count] : seen.bins)
        if (static_cast<double>(count) >= usual_share * static_cast<double>(seen.total))
            usual.insert(entry);
    return fmt::format("({})", fmt::join(usual, ","));
}

} // namespace

std::string likeness(const SectionModule& section, const Counts& counts) {
    std::string text;
    for (const SectionModule::Member& member : section.members()) {
        const Function& function = *member.function;
        text += fmt::format("\n{}|{}|", constants_of(function, counts, 1), constants_of(function, counts, 2));
        for (const BasicBlock& block : function)
            text += fmt::format("{} ", rank_of(counts.work(block), counts.total_work));
        for (const Instruction& instruction : instructions(function)) {
            Histogram seen = counts.targets.lookup(&instruction);
            // Any other target lies at another address in each process.
            erase_if(seen.bins, [&](const Histogram::Bin& bin) { return !section.member(bin.value); });
            if (seen.total != 0)
                text += targets_of(seen);
        }
    }
    return digest(text);
}

} // namespace halo::worker
