#include "engine/hot_set.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "model/configuration_text.hpp"

#include <fmt/format.h>

namespace halo {
namespace {

/// It doubles with each image that does not win.
constexpr Seconds census_interval = 10min;
constexpr Seconds shortest_rest = 1min;
/// An image is dearer than a section, and has so many payback times.
constexpr double paybacks_for_image = 3;
/// To instrument and to optimize one byte of the original code.
constexpr Seconds counting_cost = 30us;
constexpr Seconds optimizing_cost = 45us;

} // namespace

HotSet::HotSet(Workload& workload, Parts parts, HotSetFacts facts, Time now)
    : workload_(workload), parts_(std::move(parts)), facts_(std::move(facts)), entered_(now), stepped_(now),
      last_job_(now), job_cost_(2s), progressed_(now), ruling_(parts_.ruling()) {
    // Only the worker that laid the counters out can read them.
    if (facts_.build != parts_.versions.build())
        facts_ = {.build = parts_.versions.build(), .trials = facts_.trials};
    if (!facts_.winner.shards.empty() && !check_code(facts_.winner, parts_.versions))
        facts_.next = std::exchange(facts_.winner, {});
    take_winner();
    if (!facts_.next.shards.empty())
        build(now);
    else if (facts_.functions != 0)
        enter(Stage::Settled, now);
}

void HotSet::enter(Stage stage, Time now) {
    abandon_experiment();
    census_.reset();
    builder_.reset();
    trial_.reset();
    stage_ = stage;
    entered_ = progressed_ = now;
    if (stage == Stage::Watching || stage == Stage::Settled) {
        facts_.next = {};
        profile_ = {};
        drift_ = {};
        next_census_ =
            now + (has_winner() ? shortest_rest : census_interval) * (1 << std::min(facts_.fruitless, 8U));
    }
    std::set<std::string> wanted;
    for (const ImagePlan* plan : {&facts_.winner, &facts_.next})
        std::ranges::copy(code_of(*plan), std::inserter(wanted, wanted.end()));
    parts_.versions.keep_only(wanted);
    workload_.hurry();
}

void HotSet::decline(const std::string& reason, Time now) {
    log::info("{}: declined: {}", title(), reason);
    refusal_ = reason;
    ++facts_.fruitless;
    enter(has_winner() ? Stage::Settled : Stage::Declined, now);
}

std::optional<Configuration> HotSet::stored_winner() const {
    return facts_.winner.shards.empty() ? std::nullopt : std::optional(configuration());
}

void HotSet::take_winner() {
    const BuiltImage stored = parts_of(facts_.winner, parts_.versions);
    books().follow(stored.name());
    winner_ = workload_.may_run(configuration(), ruling_) ? stored : BuiltImage();
    doors_.clear();
    if (has_winner())
        for (const Door& door : facts_.winner.doors)
            doors_.insert(door.function);
}

double HotSet::speedup() const {
    const std::optional<Verdict> gain = books().check().gain();
    return !has_winner() ? 1 : gain ? gain->ratio : facts_.speedup;
}

void HotSet::follow_ruling(Time now) {
    const Ruling earlier = std::exchange(ruling_, parts_.ruling());
    if (stored_winner() && has_winner() != workload_.may_run(configuration(), ruling_)) {
        abandon_experiment();
        take_winner();
        parts_.report.lost_winner(SectionReport::Loss::RuledOut);
    }
    if (exists() && at_work() && is_ruled_out())
        enter(Stage::Settled, now);
    if (ruling_ != earlier)
        next_census_ = now;
}

Seconds HotSet::remaining_cost() const {
    const FileFacts file = file_facts();
    Seconds cost{};
    for (const Shard& shard : facts_.next.shards) {
        const bool is_built = !shard.code.empty();
        const Seconds rate =
            facts_.next.counts ? optimizing_cost + !is_built * counting_cost : !is_built * optimizing_cost;
        for (const ShardFunction& member : shard.members)
            cost += file.bytes(member.entry) * rate;
    }
    return cost;
}

bool HotSet::affords(Seconds cost, Time now) const {
    Outlook outlook = workload_.outlook(now);
    outlook.speedup = speedup();
    outlook.first_gain = outlook.next_gain = likely_gain;
    // An image gains nothing until it is whole, so the credit need only be there at its start. None is needed
    // for the first, nor to replace a winner that an upgrade has voided.
    const bool has_credit = (!has_winner() && facts_.fruitless == 0) || books().account().has_credit(outlook);
    outlook.payback *= paybacks_for_image;
    outlook.cost = cost;
    return has_credit && books().account().is_worthwhile(outlook);
}

void HotSet::save() {
    const SectionNames& names = parts_.report.names();
    // The store keeps longest the code that the champion names.
    parts_.store.save({.key = names.key,
                       .exe = names.exe,
                       .root_name = names.root,
                       .history = {.champion = fmt::format("{}", fmt::join(code_of(facts_.winner), " "))},
                       .profile = encode(facts_)});
    books().save();
}

ClaimedGates HotSet::claimed_gates() const {
    ClaimedGates gates = workload_.catalog().sound_gates();
    std::erase_if(gates, [&](const FunctionRecord* each) {
        return std::ranges::count(facts_.kernels, each->function()) != 0 ||
               workload_.is_root(each->function());
    });
    return gates;
}

std::vector<std::string> HotSet::paths() const {
    std::vector paths{workload_.path()};
    for (const Library& library : facts_.linkage.libraries)
        paths.push_back(library.name);
    return paths;
}

FileFacts HotSet::file_facts() const {
    const Catalog& catalog = workload_.catalog();
    return {.has_gate = [&](FunctionId id) { return catalog.at(id) && catalog.at(id)->gate != 0; },
            .is_loop = [&](FunctionId id) { return catalog.at(id) && catalog.at(id)->is_loop(); },
            .bytes = [&](FunctionId id) { return catalog.at(id) ? catalog.size_of(*catalog.at(id)) : 0; }};
}

Configuration HotSet::configuration() const {
    const std::vector<Configuration>& first = workload_.settings().first;
    return first.empty() ? Configuration{{"layout", 1}, {"split_cold", 1}} : first.front();
}

bool HotSet::takes_everything() const {
    // No child of a moment lasts for a section's trial.
    return workload_.settings().scope == Scope::Image || workload_.works_in_brief_children();
}

bool HotSet::may_be_large() const {
    const Heat& heat = workload_.heat();
    return workload_.settings().scope != Scope::Sections && heat.has_settled() && !heat.is_mostly_foreign() &&
           !heat.tree().functions().empty() && (takes_everything() || is_spread(heat.tree()));
}

void HotSet::review(Time now, std::vector<FunctionId> spare) {
    if (workload_.has_outlived(facts_.linkage.libraries)) {
        log::info("{}: a library has changed; starting again", title());
        abandon_experiment();
        builder_.reset();
        facts_ = {.build = facts_.build,
                  .kernels = facts_.kernels,
                  .functions = facts_.functions,
                  .trials = facts_.trials};
        take_winner();
        parts_.report.lost_winner(SectionReport::Loss::Outdated);
        enter(Stage::Settled, now);
        next_census_ = now;
    }
    const bool wants_census = stage_ == Stage::Watching
                                  ? may_be_large()
                                  : stage_ == Stage::Settled && (!has_winner() || drift_.has_drifted());
    // A pause is no stall.
    if (!at_work() || !workload_.hot() || jobs_ != 0 || now > reviewed_ + stalled_after / 10)
        progressed_ = now;
    reviewed_ = now;
    if (!workload_.hot() || !wants_census || now < next_census_ || books().check().in_doubt() ||
        (exists() && (is_ruled_out() || !affords(0s, now))))
        return;
    enter(Stage::Census, now);
    if (!exists())
        facts_.kernels = std::move(spare);
    ClaimedGates gates = claimed_gates();
    std::erase_if(gates, [&](const FunctionRecord* each) { return has_door(*each); });
    census_.emplace(workload_.catalog(), std::move(gates));
    sites_.refresh();
}

bool HotSet::step(Time now, bool paused) {
    if (!is_in_charge())
        return false;
    const bool needs_sites = has_winner() || (at_work() && !paused);
    bool busy = sites_.gather(needs_sites ? workload_.instances() : decltype(workload_.instances())(), now);
    busy |= sites_.install(winner_, std::bind_front(&HotSet::claimed_gates, this), now,
                           [&](Instance& head, AddressRange code) {
                               if (has_winner())
                                   note_given(head, code, describe(configuration()), false);
                               parts_.report.installed(head.process().pid, state());
                           });
    if (!paused)
        run_experiment(now);
    return busy;
}

void HotSet::note_given(Instance& head, AddressRange code, std::string configuration, bool on_trial) const {
    head.given_code().note({.section = parts_.report.id(),
                            .root = parts_.report.names().root,
                            .configuration = std::move(configuration),
                            .range = code,
                            .on_trial = on_trial});
}

const FunctionRecord* HotSet::busiest_gate() const {
    for (const Door& door : facts_.winner.doors)
        if (const FunctionRecord* record = workload_.catalog().at(door.function); record && record->gate != 0)
            return record;
    return nullptr;
}

bool HotSet::runs_winner(const Instance& instance) const {
    const Sites::Site* site = sites_.of(instance);
    return has_winner() && (site ? site->installed == winner_.name() : instance.inherited());
}

void HotSet::sampled(const Instance& instance, const CallPath& path, Seconds weight) {
    if (census_ && experiment_)
        census_->sampled(path, weight);
    const Sites::Site* site = has_winner() ? sites_.of(instance) : nullptr;
    const bool is_in = site && site->installed == winner_.name();
    // The ledger takes off what an experiment loses.
    parts_.report.sampled(is_in ? SectionReport::Seen::Winner : SectionReport::Seen::Nothing, weight,
                          has_winner());
    if (!is_in)
        return;
    const bool runs_winner =
        !site->is_lent || (is_checking_ && !books().check().in_doubt() && !books().check().is_learning());
    if (path.ends_in_new_code && (!site->is_lent || is_checking_))
        parts_.report.sampled_new_code(weight);
    if (runs_winner && !path.ends_elsewhere && !path.functions.empty() &&
        !facts_.winner.declined.contains(path.functions.back()) && !workload_.is_root(path.functions.back()))
        drift_.sampled(path.ends_in_new_code, weight);
}

void HotSet::inherited_by(Instance& instance) {
    note_given(instance, {}, describe(configuration()), false);
    parts_.report.inherited(winner_.name());
}

void HotSet::taken_from(const Instance& instance, std::string_view cause, bool was_last) {
    if (experiment_ && experiment_->family().head().get() == &instance)
        abandon_experiment();
    if (runs_winner(instance))
        parts_.report.taken_from(instance.process().pid, cause, was_last, state());
}

SectionState HotSet::state() const {
    const Phase phase = stage_ == Stage::Declined                                  ? Phase::Declined
                        : stage_ == Stage::Settled || workload_.is_approved_only() ? Phase::Settled
                        : stage_ == Stage::Compiling || stage_ == Stage::Trial     ? Phase::Searching
                                                                                   : Phase::Counting;
    std::vector<FunctionId> borrowed;
    for (const Shard& shard : facts_.winner.shards)
        for (const ShardFunction& member : shard.members)
            if (library_of(member.entry) != 0)
                borrowed.push_back(member.entry);
    return {.phase = phase,
            .refusal = workload_.is_approved_only() ? not_approved
                       : !ruling_.allows(configuration())
                           ? "its image is banned, or another is pinned; see haloctl lift"
                       : refusal_.empty() ? "no image of it has paid so far"
                                          : refusal_,
            .winner = winner_.name(),
            .configuration = has_winner() ? describe(configuration()) : "",
            .speedup = speedup(),
            .trials = facts_.trials,
            .is_warm = true,
            .cores = workload_.cores(),
            .functions = facts_.functions,
            .libraries = workload_.libraries_in(facts_.linkage.libraries, borrowed),
            .trial = trial_ ? std::optional(trial_->status()) : std::nullopt,
            .is_stalled = reviewed_ > progressed_ + stalled_after,
            .ruling = ruling_};
}

std::string HotSet::activity() const {
    if (!at_work() || workload_.is_approved_only())
        return exists() && !has_winner() ? state().refusal : "";
    if (stage_ == Stage::Census)
        return "finding the functions that it calls";
    if (stage_ == Stage::Counting)
        return "profiling it, as fast as its policy allows";
    if (stage_ == Stage::Trial)
        return "trying an image of it";
    return fmt::format("compiling {}, with {} of {} parts done",
                       stage_ == Stage::Compiling ? "an image of it" : "the code that will profile it",
                       code_of(facts_.next).size(), facts_.next.shards.size() + 1);
}

Contribution HotSet::contribution() const {
    Contribution part = parts_.report.contribution(state());
    part.share = 1;
    part.activity = activity();
    part.is_at_work = at_work() && !workload_.is_approved_only();
    if (part.is_at_work && exists() && !has_winner()) {
        part.likely_saving = likely_gain;
        part.to_spend = remaining_cost();
    }
    return part;
}

SectionStory HotSet::story() {
    SectionStory story = parts_.report.story(state());
    story.notes = (has_winner() ? facts_.winner : facts_.next).hottest;
    return story;
}

} // namespace halo
