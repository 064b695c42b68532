// A section's life, its jobs and its winner. See also section_trials.cpp and section_report.cpp.

#include "engine/section.hpp"

#include "base/digest.hpp"
#include "base/log.hpp"
#include "base/secret_memory.hpp"
#include "base/text.hpp"
#include "engine/program.hpp"
#include "learn/surrogate.hpp"

#include <random>

namespace halo {
namespace {

constexpr unsigned most_rounds = 4;
/// With no winner, no audit can notice a change of workload.
constexpr Seconds fresh_look_interval = 30min;
constexpr Seconds long_call = 2us;

std::string describe_root(const Catalog& catalog, const FunctionRecord& root) {
    const std::string symbol = catalog.symbol(root);
    return guarded_short_name(root.is_loop() ? symbol.substr(0, symbol.rfind(".loop")) : symbol);
}

} // namespace

Section::Section(Program& program, unsigned number, SectionFacts facts, History history, Time now)
    : program_(program), services_(program.services()), number_(number),
      root_(*program.catalog().at(facts.root)), name_(describe_root(program.catalog(), root_)),
      key_{program.key(), facts.root},
      id_(digest(fmt::format("{}/{}", key_.program, key_.root)).substr(0, 12)), facts_(std::move(facts)),
      versions_(services_.store, key_, services_.build), learner_(program, key_, title()), last_job_(now),
      purpose_(Survey()), searched_(now) {
    if (facts_.call_seconds != 0)
        next_survey_ = now + 10s;
    if (profiled() || history.trials != 0)
        start_search(std::move(history), now);
    // Only the worker that laid the counters out can read them. The winner is compiled again from new ones.
    if (std::exchange(facts_.build, services_.build) != services_.build)
        drop_profile();
}

void Section::start_search(History history, Time now) {
    const TuneSettings& settings = program_.settings();
    tuner_.emplace(TunerOptions{.strategy = settings.strategy,
                                .space = knob_space(facts_.shape, settings),
                                .first = settings.first,
                                .openings = facts_.openings,
                                .surrogate = predict_log_speedups,
                                .seed = std::random_device()()},
                   now, std::move(history));
    if (!versions_.has(tuner_->champion()))
        tuner_->unavailable(champion());
}

void Section::drop_profile() {
    facts_.profile = {};
    facts_.shape = {};
    rounds_ = 0;
    next_survey_ = {};
}

/// A value may have come from any of the process's memory, so the profile starts again with no values at all.
bool Section::finds_secrets(const Instance& instance) {
    if (facts_.keeps_secrets || !program_.settings().specialize || !has_secret_memory(instance.process().pid))
        return false;
    log::info("{}: takes no run-time constants, since the process has locked or undumpable memory", title());
    facts_.keeps_secrets = true;
    facts_.profile = {};
    counter_name_.clear();
    rounds_ = 0;
    return true;
}

bool Section::at_rest() const {
    return !refusal_.empty() || (profiled() && tuner_->converged());
}

bool Section::stands_alone() const {
    return refusal_.empty() && (facts_.call_seconds == 0 || Seconds(facts_.call_seconds) >= long_call);
}

Claim Section::claim(Time now) const {
    const double measured = tuner_ ? tuner_->history().typical_compile_seconds : 0;
    return {.cores = program_.own_cores_of(root_),
            .expected_gain = first_gain(facts_) * (profiled() ? tuner_->likely_share() : 1),
            .cost = measured > 0 ? Seconds(measured) : first_cost(facts_),
            .age = program_.age(now),
            .priority = program_.settings().priority,
            .waited = now - last_job_};
}

Job Section::job(JobKind kind) const {
    const TuneSettings& settings = program_.settings();
    return {.kind = kind,
            .section = facts_,
            .may_grow = rounds_ < most_rounds,
            .float_mode = settings.float_mode,
            .specialize = settings.specialize && !facts_.keeps_secrets,
            .exclude = settings.exclude,
            .apart = program_.roots_apart_from(*this)};
}

bool Section::may_want_job() {
    return !job_running_ && refusal_.empty() &&
           (!at_rest() || !versions_.has(Versions::harness) || may_ablate());
}

std::optional<Job> Section::next_job(Time now) {
    if (!job_running_ && may_ablate())
        return next_ablation_job();
    if (!may_want_job() || !program_.heat().is_warm(root_))
        return std::nullopt;
    learner_.consult(profiled() ? &*tuner_ : nullptr);
    std::optional<Job> next;
    // Instrumenting comes first, since it is what finds out whether the root can be recompiled at all.
    if (!profiled() && counter_name_.empty()) {
        if (std::vector<std::uint64_t> sampled =
                program_.heat().sampled_below(root_, program_.roots_apart_from(*this));
            !sampled.empty())
            facts_.sampled = std::move(sampled);
        for (const auto& instance : program_.ready_instances(now, 1))
            instance->attempt(now, [&] {
                instance->read_slots(facts_);
                finds_secrets(*instance);
            });
        if (!facts_.slots.empty() || !facts_.empty_slots.empty())
            next = job(JobKind::Instrument);
    } else if (!versions_.has(Versions::harness)) {
        next = job(JobKind::Harness);
    } else if (auto configuration = profiled() ? tuner_->next_compile(now) : std::nullopt) {
        next = job(JobKind::Optimise);
        next->configuration = std::move(*configuration);
    }
    job_running_ = next.has_value();
    return next;
}

void Section::job_finished(const Job& job, JobResult result, Seconds cost, Time now) {
    job_running_ = false;
    last_job_ = now;
    const bool completes_profile = job.kind == JobKind::Instrument && result.shape.functions != 0;
    if (result.error.empty() && !result.image && !completes_profile)
        result.error = "the compiler's output is malformed";
    log::debug("{}: job {} ({}) took {:.2f} s: {}", title(), static_cast<int>(job.kind),
               describe(job.configuration), cost.count(),
               result.image ? fmt::format("{} bytes", result.image->bytes.size()) : result.error);

    if (std::exchange(job_ablates_, false))
        return ablation_job_finished(job, std::move(result));
    if (job.kind == JobKind::Optimise) {
        if (!result.error.empty()) {
            tuner_->failed(job.configuration, result.error, cost.count());
        } else {
            const std::string hash = Versions::hash(*result.image);
            tuner_->compiled(job.configuration, hash, cost.count());
            versions_.add(hash, std::move(*result.image), true);
        }
    } else if (!result.error.empty()) {
        // The cause may lie outside the job, as when the worker was killed, and a refusal is for good.
        if (!std::exchange(job_failed_, true))
            return;
        refusal_ = result.error;
        log::info("{}: declined: {}", title(), refusal_);
    } else if (completes_profile) {
        facts_.shape = result.shape;
        learner_.prepare(facts_, std::move(result.traits));
        log::info("{}: profiled {} function(s) and found {} run-time constant(s)", title(),
                  facts_.shape.functions, facts_.shape.stable_values);
        if (tuner_)
            tuner_->reprofiled(knob_space(facts_.shape, program_.settings()), facts_.openings);
        else
            start_search({}, now);
    } else if (job.kind == JobKind::Instrument) {
        if (rounds_++ == 0)
            learner_.prepare(facts_, std::move(result.traits));
        // Each run needs counters of its own, even if the code is the same.
        counter_name_ = fmt::format("counting.{}", now.time_since_epoch().count());
        counter_members_ = std::move(result.members);
        versions_.add(counter_name_, std::move(*result.image), false);
    } else {
        versions_.add(Versions::harness, std::move(*result.image), true);
    }
    job_failed_ = false;
    save();
    program_.hurry();
}

void Section::job_cancelled(const Job& job) {
    job_running_ = false;
    if (!std::exchange(job_ablates_, false) && job.kind == JobKind::Optimise)
        tuner_->cancelled(job.configuration);
}

bool Section::deploy(Instance& instance) {
    if (trial_ && trial_->includes(instance)) {
        // One trial may follow another at once, and then the harness runs the new champion.
        announce(instance.process().pid);
        return true;
    }
    if (!has_winner()) {
        instance.route(root_, 0);
        announce(instance.process().pid);
        return true;
    }
    const Placement& winner = instance.place(number_, champion(), *versions_.get(champion()).image);
    expose(instance, champion(), false);
    // One call through the harness tells debuggers of it.
    abi::Orders& orders = instance.arena().orders(number_);
    orders.original = instance.bias() + root_.body();
    orders.incumbent = winner.entry;
    const bool direct = instance.arena().is_announced(winner);
    if (direct)
        instance.route(root_, winner.entry);
    else if (versions_.has(Versions::harness))
        instance.route(
            root_, instance.place(number_, Versions::harness, *versions_.get(Versions::harness).image).entry);
    announce(instance.process().pid);
    return direct;
}

void Section::watch(Time now) {
    const Seconds interval = now - std::exchange(last_watch_, now);
    if (!at_rest())
        searched_ = now;
    if (!at_rest() && program_.heat().is_warm(root_))
        learner_.consult(profiled() ? &*tuner_ : nullptr);
    if (!profiled() || !refusal_.empty())
        return;
    if (!trial_ && !job_running_ &&
        (tuner_->wants_profile() ||
         (!has_winner() && now > searched_ + fresh_look_interval && program_.heat().is_warm(root_)))) {
        log::info("{}: the workload may have changed; profiling again", title());
        drop_profile();
    }
    if (!has_winner())
        return;
    if (wants_ablation_)
        explain(now);

    double misses = 0;
    for (const auto& instance : program_.ready_instances(now, 4)) {
        if (const Placement* winner = instance->placement(number_, champion()))
            instance->attempt(now, [&] {
                if (const auto count = instance->memory().read<std::uint64_t>(winner->counters)) {
                    misses += static_cast<double>(count) / interval.count();
                    instance->memory().write(winner->counters, std::uint64_t{0});
                }
            });
    }
    if (std::exchange(watched_champion_, champion()) != champion())
        usual_misses_.reset();
    // The first misses cost one audit. If the winner survives that, only many more are news.
    if (misses > 4 * usual_misses_.value_or(0)) {
        usual_misses_ = misses;
        next_survey_ = {};
        tuner_->suspect(now);
    }
}

void Section::release_code() {
    std::set<std::string> names = tuner_ ? tuner_->wanted() : std::set<std::string>();
    names.insert({Versions::harness, counter_name_, journey_.ablation ? journey_.ablation->variant() : ""});
    versions_.keep_only(names);
}

void Section::save() const {
    services_.store.save({.key = key_,
                          .exe = program_.exe(),
                          .root_name = name_,
                          .history = tuner_ ? tuner_->history() : History(),
                          .profile = encode(facts_)});
}

} // namespace halo
