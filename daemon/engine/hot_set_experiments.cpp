// What a hot set runs in live processes, and what it makes of that.

#include "engine/hot_set.hpp"

#include "base/log.hpp"
#include "base/secret_memory.hpp"
#include "model/configuration_text.hpp"
#include "profile/readings.hpp"
#include "report/hot_functions.hpp"

#include <ranges>

namespace halo {
namespace {

/// After this time, a census or a profile makes do with less.
constexpr Seconds patience = 30s;
/// A profile of fewer would miss some kinds of work.
constexpr unsigned least_bursts = 40;
/// An experiment runs for this long before it makes way for a check.
constexpr Seconds shortest_experiment = 1s;
/// The check then goes to whichever family is the busiest.
constexpr Seconds longest_check = 30s;
/// After so many in a row, more would come no sooner for hurrying.
constexpr unsigned most_silent_pairs = 8;
/// It doubles with each image that does not win.
constexpr Seconds rest_after_dismissal = 1min;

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

void HotSet::begin_experiment(Time now) {
    const std::shared_ptr<Sites::Site> site = sites_.busiest(now);
    is_checking_ = has_winner() && (!wants_experiment() || (now >= next_check_ && !census_));
    if (!site || (is_checking_ ? site->installed != winner_.name() : !wants_experiment()))
        return;
    began_ = now;
    Instance& head = *site->family.head();
    head.attempt(now, [&] {
        if (is_checking_) {
            experiment_.emplace(site, tempo_, winner_, claimed_gates());
            return experiment_->rest(now, next_check_ - now);
        }
        if (census_)
            experiment_.emplace(site, *census_, now);
        else if (trial_)
            experiment_.emplace(site, tempo_, parts_of(facts_.next, parts_.versions), claimed_gates());
        else
            experiment_.emplace(site, profile_, parts_of(facts_.next, parts_.versions), claimed_gates());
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

void HotSet::take_turns_with_check(Time now) {
    const bool is_check_due = now >= next_check_;
    if (experiment_ && has_winner() && experiment_->is_at_a_break() &&
        (is_checking_ ? !is_check_due && (wants_experiment() || now > began_ + longest_check)
                      : is_check_due && now > began_ + shortest_experiment))
        abandon_experiment();
}

void HotSet::run_experiment(Time now) {
    const Seconds interval = std::min<Seconds>(now - std::exchange(stepped_, now), 1s);
    if (experiment_ &&
        (!experiment_->family().head() || experiment_->family().cores() < workload_.cores() / 100))
        abandon_experiment();
    if (!workload_.hot())
        return abandon_experiment();
    take_turns_with_check(now);
    if (!experiment_)
        begin_experiment(now);
    if (!experiment_)
        return;

    const double checked = books().check().likely_speedup(speedup());
    const Alternation::Speeds speeds{checked, trial_ && !is_checking_ ? trial_->likely_speedup() : checked};
    const auto head = experiment_->family().head();
    ImageExperiment::Progress progress;
    if (!head->attempt(now, [&] { progress = experiment_->step(now, speeds); }))
        return abandon_experiment();
    books().lost(progress.lost);
    met_other_mode_ |= experiment_->met_other_mode();
    if (is_checking_) {
        if (progress.turns && !head->attempt(now, [&] { took_check(*progress.turns, now); }))
            abandon_experiment();
    } else if (census_ && census_->has_enough(now > entered_ + patience)) {
        head->attempt(now, [&] { took_census(*head, now); });
    } else if (stage_ == Stage::Counting && progress.lost > 0s) {
        took_burst(now);
    } else if (trial_) {
        const bool has_pair = progress.turns && progress.turns->pair;
        if (const auto verdict = has_pair ? trial_->add(*progress.turns->pair) : trial_->wait(interval))
            took_verdict(*verdict, now);
    }
}

void HotSet::took_burst(Time now) {
    const bool hurried = now > entered_ + (++bursts_ < least_bursts ? 4 : 1) * patience;
    const bool enough = profile_.is_enough(now - entered_, hurried);
    if ((enough || now > secrets_sought_ + 1s) && finds_secrets(now))
        return;
    if (!is_extended_ && (enough || profile_.shows_callees(now - entered_))) {
        is_extended_ = true;
        if (extend_counting(facts_.next, profile_, file_facts()))
            return build(now);
    }
    if (enough)
        took_counts(now);
    else if (now > entered_ + 10 * patience)
        decline("hardly any of its work is in functions that can be recompiled", now);
}

void HotSet::took_check(const Alternation::Ended& turns, Time now) {
    const StandingCheck& check = books().check();
    if (turns.pair)
        books().checked(turns.pair->seconds[0], turns.pair->seconds[1]);
    if (!check.is_slower()) {
        const bool gets_pairs = tempo_.silent_pairs < most_silent_pairs;
        const bool hurries = gets_pairs && check.in_doubt();
        const bool learns = gets_pairs && check.is_learning() && !wants_experiment();
        next_check_ = hurries ? now : now + workload_.check_pace().rest_after(turns.costs, learns);
        if (!hurries)
            experiment_->rest(now, next_check_ - now);
        return;
    }
    const Verdict verdict = as_audit(*check.gain(), true);
    abandon_experiment();
    facts_.winner = {};
    ++facts_.trials;
    take_winner();
    refusal_ = "its image had become slower than the original";
    if (trial_)
        trial_.emplace(1);
    else if (stage_ == Stage::Settled)
        enter(Stage::Settled, now);
    next_census_ =
        std::min(next_census_, now + (1 << std::min(facts_.fruitless++, 8U)) * rest_after_dismissal);
    save();
    parts_.report.dismissed(verdict, state(), now);
}

void HotSet::took_verdict(const Verdict& verdict, Time now) {
    const TrialStatus status = trial_->status();
    const std::string earlier = winner_.name();
    const Verdict relative = trial_->against_incumbent(verdict);
    abandon_experiment();
    ++facts_.trials;
    if (relative.outcome == Outcome::Won) {
        facts_.winner = std::move(facts_.next);
        // A trial ends on a lucky streak, so only the check tells the true figure.
        facts_.speedup = verdict.ratio;
        facts_.functions = facts_.winner.functions();
        take_winner();
    }
    facts_.fruitless = relative.outcome == Outcome::Won && relative.ratio > 1.02 ? 0 : facts_.fruitless + 1;
    refusal_ = verdict.pairs == 0 ? "its work could not be measured" : "its image was no faster";
    enter(Stage::Settled, now);
    save();
    parts_.report.judged({earlier, "image"}, status, relative, state(), now);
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
    if (is_ruled_out() || !affords(remaining_cost(), now)) {
        refusal_ = fmt::format("an image would cost about {:.0f} s of CPU, which it is not yet busy enough "
                               "to earn back; see tune.payback",
                               remaining_cost().count());
        enter(Stage::Settled, now);
    } else {
        log::info("{}: instrumenting {} functions", title(), members.size());
        log::debug("{}: an image is likely to cost {:.0f} s", title(), remaining_cost().count());
        build(now);
    }
    sites_.refresh();
    save();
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

} // namespace halo
