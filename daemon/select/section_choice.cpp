#include "select/section_choice.hpp"

#include <algorithm>
#include <optional>

namespace halo {
namespace {

constexpr std::size_t max_probes = 24;

constexpr std::size_t max_sections = 8;
constexpr double least_section_share = 0.05;
/// How much of the widest candidate's heat another must cover to stand in for it.
constexpr double nearly_all = 0.9;
/// From here on, dispatch and timing are lost in the length of a call.
constexpr Seconds comfortable_call = 100us;

/// A function, or the sibling loops at one depth in it.
struct Candidate {
    FunctionId function = 0;
    std::vector<LoopRate> loops;
    double rate = 0;
    Seconds mean_call{};
    bool recursive = false;
    /// For each node of the tree, how deep the candidate lies on its chain; 0 where it is not on the chain.
    std::vector<unsigned> depths;
    double gain = 0; ///< the uncovered heat under it
};

/// Depths count in twos, which leaves a place for loops directly below their function.
std::vector<unsigned> depths_of(const ContextTree& tree, FunctionId function, bool is_loop) {
    const auto nodes = tree.nodes();
    std::vector<unsigned> own(nodes.size());
    std::vector<unsigned> depths(nodes.size());
    for (std::size_t index = 1; index < nodes.size(); ++index) {
        const std::size_t parent = nodes[index].parent;
        own[index] = own[parent] + 2;
        depths[index] = nodes[index].function == function ? own[index] + (is_loop ? 1 : 0) : depths[parent];
    }
    return depths;
}

/// Of one function's running loops: the shallowest that iterate often enough, or else the fastest one.
std::vector<LoopRate> usable_loops(std::vector<LoopRate> loops) {
    const LoopRate fastest = std::ranges::max(loops, {}, &LoopRate::iterations_per_second);
    std::erase_if(loops, [](const LoopRate& loop) { return loop.iterations_per_second < often_enough; });
    if (loops.empty())
        return {fastest};
    const unsigned depth = std::ranges::min(loops, {}, &LoopRate::depth).depth;
    std::erase_if(loops, [&](const LoopRate& loop) { return loop.depth != depth; });
    return loops;
}

class Chooser {
public:
    Chooser(const ContextTree& tree, double cores)
        : tree_(tree), cores_(cores), covered_(tree.nodes().size()) {}

    void offer(FunctionId function, double rate, std::vector<LoopRate> loops = {}) {
        const double share = tree_.inclusive(function) / tree_.total();
        if (rate <= 0 || share < least_section_share)
            return;
        const bool is_loop = !loops.empty();
        candidates_.push_back({.function = function,
                               .loops = std::move(loops),
                               .rate = rate,
                               .mean_call = Seconds(share * cores_ / rate),
                               .recursive = tree_.recursive(function),
                               .depths = depths_of(tree_, function, is_loop)});
    }

    void cover(FunctionId function) {
        const auto depths = depths_of(tree_, function, false);
        for (std::size_t index = 0; index < depths.size(); ++index)
            if (depths[index] != 0)
                covered_[index] = true;
    }

    /// The best root for the heat that is still uncovered.
    std::optional<Candidate> next() {
        for (Candidate& candidate : candidates_)
            candidate.gain = overlap(candidate, candidate).heat;
        std::erase_if(candidates_, [&](const Candidate& candidate) {
            return candidate.gain < least_section_share * tree_.total();
        });
        if (candidates_.empty())
            return std::nullopt;

        const Candidate* widest = nullptr;
        for (const Candidate& candidate : candidates_)
            if (candidate.rate >= often_enough && (!widest || candidate.gain > widest->gain))
                widest = &candidate;
        return widest ? best_on_chain(*widest) : std::ranges::max(candidates_, {}, &Candidate::rate);
    }

private:
    struct Overlap {
        const Candidate* candidate = nullptr;
        double heat = 0;  ///< uncovered, and under both
        double depth = 0; ///< the candidate's mean over that heat
    };

    [[nodiscard]] Overlap overlap(const Candidate& candidate, const Candidate& other) const {
        Overlap shared{.candidate = &candidate};
        const auto nodes = tree_.nodes();
        for (std::size_t index = 0; index < nodes.size(); ++index) {
            if (covered_[index] || candidate.depths[index] == 0 || other.depths[index] == 0)
                continue;
            shared.heat += nodes[index].self;
            shared.depth += nodes[index].self * candidate.depths[index];
        }
        if (shared.heat > 0)
            shared.depth /= shared.heat;
        return shared;
    }

    /// A deeper root means less to compile and more calls to compare, as long as its calls are not too short.
    [[nodiscard]] const Candidate& best_on_chain(const Candidate& widest) const {
        std::vector<Overlap> chain;
        for (const Candidate& candidate : candidates_)
            if (const Overlap shared = overlap(candidate, widest);
                candidate.rate >= often_enough && shared.heat >= nearly_all * widest.gain)
                chain.push_back(shared);
        if (std::ranges::any_of(chain, [](const Overlap& link) {
                return link.candidate->loops.empty() && link.candidate->mean_call >= tolerable_call;
            }))
            std::erase_if(chain, [](const Overlap& link) { return !link.candidate->loops.empty(); });

        std::ranges::sort(chain, std::greater(), &Overlap::depth);
        for (const Overlap& link : chain)
            if (link.candidate->mean_call >= comfortable_call && !link.candidate->recursive)
                return *link.candidate;
        return *chain.back().candidate;
    }

    const ContextTree& tree_;
    double cores_;
    std::vector<bool> covered_; ///< for each node
    std::vector<Candidate> candidates_;
};

void append_sections(const ContextTree& tree, const Candidate& choice, std::vector<ChosenSection>& sections) {
    std::vector<FunctionHeat> functions = tree.descendants(choice.function);
    for (FunctionHeat& function : functions) {
        function.self /= tree.total();
        function.inclusive /= tree.total();
    }
    const double share = choice.gain / tree.total();
    if (choice.loops.empty())
        sections.push_back(
            {.root = choice.function, .share = share, .mean_call = choice.mean_call, .functions = functions});
    const auto siblings = static_cast<double>(choice.loops.size());
    for (const LoopRate& loop : choice.loops)
        sections.push_back(
            {.root = loop.loop,
             .is_loop = true,
             .share = share / siblings,
             .mean_call = choice.mean_call * choice.rate / siblings / loop.iterations_per_second,
             .functions = functions});
}

} // namespace

std::vector<FunctionId> probe_candidates(const ContextTree& tree,
                                         const std::function<bool(FunctionId)>& is_gated) {
    std::vector<FunctionId> candidates;
    for (const FunctionHeat& heat : tree.functions()) {
        if (candidates.size() == max_probes || heat.inclusive < least_probe_share * tree.total())
            break;
        if (is_gated(heat.function))
            candidates.push_back(heat.function);
    }
    return candidates;
}

std::vector<ChosenSection> choose_sections(const ContextTree& tree, const EntryRates& rates, double cores,
                                           std::span<const FunctionId> existing,
                                           std::span<const LoopRate> loops) {
    if (tree.total() <= 0 || existing.size() >= max_sections)
        return {};
    Chooser chooser(tree, cores);
    for (const FunctionId root : existing) {
        const auto loop = std::ranges::find(loops, root, &LoopRate::loop);
        chooser.cover(loop == loops.end() ? root : loop->function);
    }

    for (const auto& [function, rate] : rates)
        chooser.offer(function, rate);
    std::map<FunctionId, std::vector<LoopRate>> running;
    for (const LoopRate& loop : loops)
        if (loop.iterations_per_second > 0)
            running[loop.function].push_back(loop);
    for (const auto& [function, held] : running) {
        std::vector<LoopRate> siblings = usable_loops(held);
        double rate = 0;
        for (const LoopRate& loop : siblings)
            rate += loop.iterations_per_second;
        chooser.offer(function, rate, std::move(siblings));
    }

    const std::size_t room = max_sections - existing.size();
    std::vector<ChosenSection> sections;
    while (const auto choice = chooser.next()) {
        chooser.cover(choice->function);
        append_sections(tree, *choice, sections);
    }
    sections.resize(std::min(sections.size(), room));
    return sections;
}

} // namespace halo
