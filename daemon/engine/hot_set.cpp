#include "engine/hot_set.hpp"

#include "base/log.hpp"
#include "base/secret_memory.hpp"
#include "base/text.hpp"
#include "build/jobs.hpp"
#include "model/configuration_text.hpp"
#include "profile/readings.hpp"
#include "report/hot_functions.hpp"

#include <fmt/format.h>
#include <ranges>

namespace halo {
namespace {

constexpr double likely_gain = 0.15;
/// After this time, a census or a profile makes do with less.
constexpr Seconds patience = 30s;
/// It doubles with each image that does not win.
constexpr Seconds census_interval = 10min;
constexpr Seconds shortest_rest = 1min;
constexpr Seconds first_audit_interval = 30s;
constexpr Seconds longest_audit_interval = 10min;

bool has_secrets(const Family& family) {
    std::vector<pid_t> pids = family.pids();
    pids.resize(std::min(pids.size(), 1 + Bursts::most_heirs));
    return std::ranges::any_of(pids, [](pid_t pid) {
        try {
            return has_secret_memory(pid);
        } catch (const Error&) {
            return false; // it has ended
        }
    });
}

} // namespace

HotSet::HotSet(Workload& workload, Parts parts, HotSetFacts facts, Time now)
    : workload_(workload), parts_(std::move(parts)), facts_(std::move(facts)), entered_(now), stepped_(now),
      last_job_(now), job_cost_(2s) {
    // Only the worker that laid the counters out can read them.
    if (facts_.build != parts_.versions.build())
        facts_ = {.build = parts_.versions.build(), .trials = facts_.trials};
    if (!facts_.winner.shards.empty() && !check_code(facts_.winner, parts_.versions))
        facts_.next = std::exchange(facts_.winner, {});
    take_winner();
    next_audit_ = now + (audit_interval_ = first_audit_interval);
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
    entered_ = now;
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

void HotSet::take_winner() {
    winner_ = parts_of(facts_.winner, parts_.versions);
    doors_.clear();
    for (const Door& door : facts_.winner.doors)
        doors_.insert(door.function);
    facts_.speedup = has_winner() ? facts_.speedup : 1;
}

void HotSet::save() {
    const SectionNames& names = parts_.report.names();
    // The store keeps longest the code that the champion names.
    parts_.store.save({.key = names.key,
                       .exe = names.exe,
                       .root_name = names.root,
                       .history = {.champion = fmt::format("{}", fmt::join(code_of(facts_.winner), " "))},
                       .profile = encode(facts_)});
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
        enter(Stage::Settled, now);
        next_census_ = now;
    }
    const bool wants_census = stage_ == Stage::Watching
                                  ? may_be_large()
                                  : stage_ == Stage::Settled && (!has_winner() || drift_.has_drifted());
    if (!workload_.hot())
        return;
    if (wants_census && now >= next_census_) {
        enter(Stage::Census, now);
        if (!exists())
            facts_.kernels = std::move(spare);
        ClaimedGates gates = claimed_gates();
        std::erase_if(gates, [&](const FunctionRecord* each) { return has_door(*each); });
        census_.emplace(workload_.catalog(), std::move(gates));
        sites_.refresh();
    } else if (stage_ == Stage::Settled && has_winner() && !trial_ && now >= next_audit_) {
        trial_.emplace(true, speedup());
    }
}

void HotSet::took_census(Instance& head, Time now) {
    HotSetChoice choice = census_->result();
    if (!exists() && !choice.is_large && !takes_everything())
        return enter(Stage::Watching, now);
    read_slots(head, facts_.linkage);
    if (!takes_everything() && !has_winner())
        std::ranges::copy(choice.kernels, std::back_inserter(facts_.kernels));
    else
        std::ranges::move(choice.kernel_members, std::back_inserter(choice.members));
    std::map<FunctionId, ShardFunction> members;
    for (const Shard& shard : facts_.winner.shards)
        for (const ShardFunction& member : shard.members)
            members[member.entry] = {member.entry, member.chunk};
    for (ShardFunction& member : choice.members)
        if (std::ranges::count(facts_.kernels, workload_.catalog().at(member.entry)->function()) == 0)
            members.try_emplace(member.entry, std::move(member));
    const auto in_order = std::views::values(members);
    facts_.next = plan_counting(std::vector(in_order.begin(), in_order.end()), file_facts());
    is_extended_ = false;
    facts_.next.valued = std::move(choice.valued);
    notices_secrets();
    facts_.functions = has_winner() ? facts_.functions : std::max<std::size_t>(members.size(), 1);
    log::info("{}: instrumenting {} functions", title(), members.size());
    build(now);
    sites_.refresh();
    save();
}

void HotSet::build(Time now) try {
    ImagePlan& plan = facts_.next;
    if (!builder_) {
        check_code(plan, parts_.versions);
        enter(plan.counts ? Stage::Instrumenting : Stage::Compiling, now);
        builder_.emplace(plan, parts_.versions);
    }
    if (!builder_->has_all_shards())
        return;
    if (plan.shards.empty())
        throw Error("none of its hot functions can be recompiled");
    if (plan.counts) {
        profile_ = {};
        met_other_mode_ = false;
        for (const Image* part : parts_of(plan, parts_.versions).parts)
            profile_.expect(*part);
    }
    if (!plan.is_built()) {
        if (plan.counts)
            plan_counting_doors(plan, profile_, file_facts());
        return;
    }
    enter(plan.counts ? Stage::Counting : Stage::Trial, now);
    if (!plan.counts)
        trial_.emplace(false, speedup());
} catch (const Error& error) {
    decline(error.what(), now);
}

bool HotSet::notices_secrets() {
    if (facts_.linkage.keeps_secrets || !workload_.settings().specialize ||
        !has_secrets(experiment_->family()))
        return false;
    log::info("{}: takes no run-time constants, since a process has locked or undumpable memory", title());
    return facts_.linkage.keeps_secrets = true;
}

bool HotSet::finds_secrets(Time now) {
    secrets_sought_ = now;
    if (!notices_secrets())
        return false;
    for (Shard& shard : facts_.next.shards)
        shard.code.clear();
    abandon_experiment();
    build(now);
    save();
    return true;
}

void HotSet::took_counts(Time now) {
    // The earlier workload may come back.
    for (const Shard& shard : facts_.winner.shards)
        for (const ShardFunction& member : shard.members)
            profile_.add(member.entry, member.counters);
    abandon_experiment();
    facts_.next = plan_image(facts_.next, profile_, file_facts(), !met_other_mode_);
    facts_.next.hottest = hottest_in(facts_.next, profile_, workload_.catalog());
    facts_.functions = has_winner() ? facts_.functions : std::max(facts_.next.functions(), 1U);
    log::info("{}: compiling {} functions in {} shards", title(), facts_.next.functions(),
              facts_.next.shards.size());
    profile_ = {};
    build(now);
    save();
}

JobFiles HotSet::files() const {
    return workload_.files(facts_.linkage.libraries);
}

Claim HotSet::claim(Time now) const {
    // An image gains nothing until it is whole, so each shard has its part of the gain.
    return {.cores = workload_.cores(),
            .expected_gain = likely_gain / static_cast<double>(std::max<std::size_t>(
                                               facts_.next.shards.size() - code_of(facts_.next).size(), 1)),
            .cost = job_cost_,
            .age = workload_.age(now),
            .priority = workload_.settings().priority,
            .waited = now - last_job_};
}

std::optional<Job> HotSet::next_job(Time /*now*/) {
    Job job = make_job(JobKind::Doors, facts_.linkage, workload_.settings());
    job.apart = facts_.kernels;
    if (!builder_ || !builder_->next_job(job))
        return std::nullopt;
    if (job.kind == JobKind::OptimiseShard)
        job.configuration = configuration();
    return job;
}

void HotSet::job_finished(const Job& job, JobResult result, Seconds cost, Time now) try {
    last_job_ = now;
    job_cost_ = (job_cost_ + cost) / 2;
    log::debug("{}: job {} took {:.2f} s: {}", title(), static_cast<int>(job.kind), cost.count(),
               result.image ? fmt::format("{} bytes", result.image->bytes.size()) : result.error);
    if (!builder_)
        return;
    const Catalog& catalog = workload_.catalog();
    if (const auto culprit = builder_->finished(job, std::move(result));
        culprit && catalog.at(culprit->function))
        log::warning("{}: {} stays original: {}; to repeat that, run: {}", title(),
                     describe_root(catalog, *catalog.at(culprit->function)), culprit->error,
                     parts_.reproducers.keep(job, paths()));
    build(now);
    save();
} catch (const Error& error) {
    decline(error.what(), now);
}

void HotSet::job_cancelled(const Job& job) {
    if (builder_)
        builder_->cancelled(job);
}

void HotSet::begin_experiment(Time now) {
    const std::shared_ptr<Sites::Site> site = sites_.busiest(now);
    if (!site)
        return;
    Instance& head = *site->family.head();
    head.attempt(now, [&] {
        if (census_)
            experiment_.emplace(site, *census_, now);
        else if (!trial_)
            experiment_.emplace(site, profile_, parts_of(facts_.next, parts_.versions), claimed_gates());
        else
            experiment_.emplace(site, *trial_,
                                trial_->is_audit() ? winner_ : parts_of(facts_.next, parts_.versions),
                                claimed_gates());
        note_given(head, experiment_->code(),
                   census_  ? "counting calls"
                   : trial_ ? describe(configuration())
                            : "instrumented",
                   true);
    });
}

void HotSet::abandon_experiment() {
    if (const auto head = experiment_ ? experiment_->family().head() : nullptr)
        head->given_code().end_trial(parts_.report.id());
    experiment_.reset();
}

void HotSet::run_experiment(Time now) {
    const Seconds interval = std::min<Seconds>(now - std::exchange(stepped_, now), 1s);
    if (experiment_ &&
        (!experiment_->family().head() || experiment_->family().cores() < workload_.cores() / 100))
        abandon_experiment();
    if (!workload_.hot())
        return abandon_experiment();
    if (!experiment_ && (census_ || trial_ || stage_ == Stage::Counting))
        begin_experiment(now);
    if (!experiment_)
        return;

    const auto head = experiment_->family().head();
    ImageExperiment::Progress progress;
    if (!head->attempt(now, [&] { progress = experiment_->step(now); }))
        return abandon_experiment();
    parts_.report.took_turns({}, progress.lost);
    met_other_mode_ |= experiment_->met_other_mode();
    const bool hurried = now > entered_ + patience;
    if (census_ && census_->has_enough(hurried)) {
        head->attempt(now, [&] { took_census(*head, now); });
    } else if (stage_ == Stage::Counting && progress.lost > 0s) {
        const bool enough = profile_.is_enough(now - entered_, hurried);
        if ((enough || now > secrets_sought_ + 1s) && finds_secrets(now))
            return;
        if (!is_extended_ && (enough || profile_.is_enough(4 * (now - entered_), true))) {
            is_extended_ = true;
            if (extend_counting(facts_.next, profile_, file_facts()))
                return build(now);
        }
        if (enough)
            took_counts(now);
        else if (now > entered_ + 10 * patience)
            decline("hardly any of its work is in functions that can be recompiled", now);
    } else if (trial_) {
        if (const auto verdict = progress.verdict ? progress.verdict : trial_->wait(interval))
            took_verdict(*verdict, now);
    }
}

void HotSet::took_verdict(const Verdict& verdict, Time now) {
    const bool audit = trial_->is_audit();
    const TrialStatus status = trial_->status();
    const std::string earlier = winner_.name();
    const Verdict relative = trial_->against_incumbent(verdict);
    abandon_experiment();
    trial_.reset();
    ++facts_.trials;
    if (audit) {
        facts_.speedup = verdict.pairs != 0 ? verdict.ratio : facts_.speedup;
        if (facts_.speedup < 1)
            facts_.winner = {};
        audit_interval_ = std::clamp(2 * audit_interval_, first_audit_interval, longest_audit_interval);
    } else if (relative.outcome == Outcome::Won) {
        facts_.winner = std::move(facts_.next);
        facts_.speedup = verdict.ratio;
        facts_.functions = facts_.winner.functions();
        // A trial ends on a lucky streak, so only an audit tells the true figure.
        audit_interval_ = {};
    }
    take_winner();
    next_audit_ = now + audit_interval_;
    if (!audit || !has_winner()) {
        facts_.fruitless =
            winner_.name() != earlier && has_winner() && relative.ratio > 1.02 ? 0 : facts_.fruitless + 1;
        refusal_ = verdict.pairs == 0 ? "its work could not be measured" : "its image was no faster";
        enter(Stage::Settled, now);
    }
    save();
    parts_.report.judged({earlier, audit ? "" : "image", audit}, status, relative, state(), now);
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
    if (!site || site->installed != winner_.name())
        return;
    // The ledger takes off what an audit loses.
    parts_.report.sampled(SectionReport::Seen::Winner, weight, speedup());
    if (!site->is_lent && !path.ends_elsewhere && !path.functions.empty() &&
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
    const Phase phase = stage_ == Stage::Declined                              ? Phase::Declined
                        : stage_ == Stage::Settled                             ? Phase::Settled
                        : stage_ == Stage::Compiling || stage_ == Stage::Trial ? Phase::Searching
                                                                               : Phase::Counting;
    std::vector<FunctionId> borrowed;
    for (const Shard& shard : facts_.winner.shards)
        for (const ShardFunction& member : shard.members)
            if (library_of(member.entry) != 0)
                borrowed.push_back(member.entry);
    return {.phase = phase,
            .refusal = refusal_.empty() ? "its image was no faster" : refusal_,
            .winner = winner_.name(),
            .configuration = has_winner() ? describe(configuration()) : "",
            .speedup = speedup(),
            .trials = facts_.trials,
            .is_warm = true,
            .cores = workload_.cores(),
            .functions = facts_.functions,
            .libraries = workload_.libraries_in(facts_.linkage.libraries, borrowed),
            .trial = trial_ ? std::optional(trial_->status()) : std::nullopt};
}

SectionStory HotSet::story() {
    SectionStory story = parts_.report.story(state());
    story.notes = (has_winner() ? facts_.winner : facts_.next).hottest;
    return story;
}

} // namespace halo
