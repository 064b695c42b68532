#include "engine/program.hpp"

#include "base/log.hpp"
#include "select/call_path.hpp"

#include <algorithm>
#include <cmath>

namespace halo {
namespace {

constexpr Seconds review_interval = 500ms;
constexpr Seconds first_review_interval = 50ms;
/// The heat of a bursty program wavers, so it must have stayed low for this long.
constexpr Seconds cold_after = 20s;
constexpr Seconds young_for = 100ms;
constexpr Seconds shortest_young_tick = 3ms;
constexpr Seconds loop_chunk = 2ms;
/// A winning section of so few functions stays when the program turns out to be large.
constexpr unsigned largest_kernel = 16;

} // namespace

Program::Program(std::string key, const Module& module, const Process& first,
                 std::vector<StoredSection> stored, MakeParts make_parts, Time now)
    : workload_(std::move(key), module, first, now), make_parts_(std::move(make_parts)),
      discovery_(workload_.catalog(), workload_.heat().tree()) {
    const auto own = std::ranges::find(stored, 0, [](const StoredSection& each) { return each.key.root; });
    hot_set_ = std::make_shared<HotSet>(
        workload_, make_parts_.for_hot_set(workload_),
        own == stored.end() ? HotSetFacts() : decode<HotSetFacts>(own->profile), now);
    for (StoredSection& section : stored)
        if (section.key.root != 0)
            add_section(decode<SectionFacts>(section.profile), std::move(section.history), now);
    yield_to_image(now);
}

void Program::add_section(SectionFacts facts, History history, Time now) {
    const FunctionRecord* root = workload_.catalog().at(facts.root);
    if (root && root->gate != 0 && sections_made_ < abi::max_sections)
        sections_.push_back(std::make_shared<Section>(
            workload_, sections_made_++, make_parts_.for_section(workload_, std::move(facts), now),
            std::move(history), now));
}

bool Program::only_calls_an_image(Time now) const {
    return !hot_set_->is_large() && workload_.heat().is_mostly_foreign() &&
           std::ranges::any_of(workload_.instances(), [&](const auto& instance) {
               return now < instance->process().in_large_module + 4 * review_interval;
           });
}

void Program::yield_to_image(Time now) {
    if (!hot_set_->is_large() && !only_calls_an_image_)
        return;
    std::erase_if(sections_, [&](const std::shared_ptr<Section>& section) {
        if (only_calls_an_image_ ? section->has_winner()
                                 : std::ranges::count(hot_set_->kernels(), section->root().function()) != 0)
            return false;
        section->stop_check();
        section->abandon_experiment();
        workload_.post(section->number(), {&section->root(), Phase::Declined});
        for (const auto& instance : workload_.instances())
            instance->attempt(now, [&] { instance->route(section->root(), 0); });
        turn_ = 0;
        return true;
    });
}

void Program::keep_only_winners(Instance& instance, Time now) {
    const auto has_winner = [&](const FunctionRecord& gate) {
        return hot_set_->has_door(gate) || std::ranges::any_of(sections_, [&](const auto& each) {
                   return &each->root() == &gate && each->has_winner();
               });
    };
    instance.attempt(now, [&] { instance.close_gates(has_winner); });
}

void Program::add(const std::shared_ptr<Instance>& instance, Time now) {
    next_review_ = {};
    // A parent, or an earlier halod, may have left code in. A known winner stays until it is replaced.
    keep_only_winners(*instance, now);
    instance->attempt(now, [&] {
        for (const auto& section : sections_)
            if (section->has_winner() && instance->inherits(section->root()))
                section->inherited_by(*instance);
        if (const FunctionRecord* door = hot_set_->busiest_gate(); door && instance->inherits(*door))
            hot_set_->inherited_by(*instance);
    });
    workload_.add(instance, now);
}

void Program::remove(const Instance& instance, std::string_view cause) {
    workload_.remove(instance);
    hot_set_->taken_from(instance, cause, !workload_.has_instances());
    if (instance.attached() || instance.inherited())
        for (const auto& section : sections_)
            section->taken_from(instance.process().pid, cause, !workload_.has_instances());
}

void Program::take_last_pairs(Time now) {
    for (const auto& section : sections_)
        if (section->is_checking())
            return section->step_check(now);
    if (!sections_.empty() && sections_[turn_]->is_measuring())
        sections_[turn_]->step_experiment(now);
}

void Program::sample(const Instance& instance, std::span<const std::uint64_t> stack, Seconds weight) {
    const CallPath path = call_path(instance, stack);
    for (const auto& section : sections_)
        section->sampled(path.versions, weight);
    hot_set_->sampled(instance, path, weight);
    workload_.sampled(weight);
    workload_.heat().add(path.functions, path.ends_elsewhere, weight);
}

bool Program::exploring() const {
    const Heat& heat = workload_.heat();
    if (hot_set_->is_in_charge())
        return hot_set_->exploring();
    return workload_.hot() && workload_.settings().mode == Mode::Tune && sections_.empty() &&
           (!heat.has_settled() || (discovery_.probing() && heat.tree().total() < 2));
}

std::string Program::reason() const {
    if (workload_.is_approved_only())
        return hot_set_->has_winner() || std::ranges::any_of(sections_, &Section::has_winner) ? ""
                                                                                              : not_approved;
    if (!workload_.roots().empty() || hot_set_->is_in_charge())
        return "";
    if (!failure_.empty() || !sections_.empty())
        return failure_.empty() ? sections_.back()->refusal() : failure_;
    if (workload_.heat().tree().total() < 2)
        return "";
    if (workload_.heat().is_mostly_foreign())
        return "its time goes to code that was not built with -fhalo; rebuild that code with halo-cc";
    return "no hot function or long loop of it is entered again, so there is no point at which to swap code";
}

ModuleState Program::state_in(const Instance& instance) const {
    ModuleState state{.reason = reason(),
                      .has_section = !workload_.roots().empty() || hot_set_->is_large(),
                      .at_work = workload_.has_search() || hot_set_->at_work(),
                      .runs_winner = hot_set_->runs_winner(instance)};
    if (workload_.is_approved_only())
        state.has_section = state.at_work = false;
    state.saving = state.runs_winner ? hot_set_->speedup() - 1 : 0;
    if (instance.attached() || instance.inherited()) {
        for (const auto& section : sections_) {
            state.runs_winner |= section->has_winner();
            state.saving += section->saving();
        }
    }
    return state;
}

void Program::add_gain_to(Gains& gains, Time now) const {
    const auto add = [&](const Contribution& part) {
        gains.add(
            {workload_.key(), workload_.uid(), workload_.exe(), workload_.cores(), workload_.container()},
            part);
    };
    for (const auto& section : sections_)
        add(section->contribution(now));
    if (hot_set_->exists() || hot_set_->at_work())
        add(hot_set_->contribution());
    else if (sections_.empty() && workload_.hot() && reason().empty())
        add({.activity = "looking for its hot code", .is_at_work = true});
}

double Program::likely_saving() const {
    double saving = hot_set_->speedup() - 1;
    for (const auto& section : sections_)
        saving += (section->status().speedup - 1) *
                  (workload_.heat().has_settled() ? workload_.heat().share_of(section->root()) : 1);
    return saving;
}

bool Program::has_work() const {
    return !is_paused_ && reason().empty() &&
           (workload_.has_search() || hot_set_->at_work() || (sections_.empty() && !hot_set_->exists()));
}

std::size_t Program::winners() const {
    return workload_.hot() ? hot_set_->has_winner() + std::ranges::count_if(sections_, &Section::has_winner)
                           : 0;
}

void Program::charge(Seconds overhead) {
    std::vector<Books*> at_work;
    for (const auto& section : sections_)
        if (!is_at_rest(section->phase()))
            at_work.push_back(&section->report().books());
    if (hot_set_->at_work())
        at_work.push_back(&hot_set_->report().books());
    for (Books* books : at_work)
        books->spent(overhead / at_work.size());
}

void Program::for_all_books(const std::function<void(Books&)>& work) {
    for (const auto& section : sections_)
        work(section->report().books());
    if (hot_set_->exists())
        work(hot_set_->report().books());
}

void Program::follow(const TuneSettings& settings, Time now) {
    const bool was_approved_only = workload_.is_approved_only();
    workload_.follow(settings);
    if (workload_.is_approved_only() == was_approved_only)
        return;
    settle(now);
    follow_rulings(now);
}

void Program::follow_rulings(Time now) {
    for (const auto& section : sections_)
        section->follow_ruling();
    hot_set_->follow_ruling(now);
    workload_.hurry();
}

void Program::review(Time now, bool paused) {
    const bool has_settled = workload_.heat().has_settled();
    next_review_ = now + (sections_.empty() && !has_settled ? first_review_interval : review_interval);
    for_all_books([&](Books& books) {
        books.save_now_and_then(now);
        if (paused)
            books.drop_unbooked();
    });
    if (paused)
        return;
    for (const auto& section : sections_) {
        section->watch(now);
        if (section->phase() == Phase::Declined)
            discovery_.reject(section->root().entry);
    }
    if (!discovery_.probing()) {
        std::vector<FunctionId> proven_kernels;
        for (const auto& section : sections_)
            if (section->has_winner() && section->functions() <= largest_kernel)
                proven_kernels.push_back(section->root().function());
        hot_set_->review(now, std::move(proven_kernels));
    }
    if (hot_set_->is_large())
        for (const auto& instance : workload_.instances())
            instance->process().in_large_module = now;
    only_calls_an_image_ = only_calls_an_image(now);
    candidates_.clear();
    if (has_settled && workload_.hot() && !discovery_.probing() && failure_.empty() &&
        !only_calls_an_image_ && sections_made_ < abi::max_sections &&
        (!hot_set_->is_in_charge() || hot_set_->exists()))
        candidates_ = discovery_.candidates(now, workload_.roots(),
                                            hot_set_->is_in_charge() ? &hot_set_->kernels() : nullptr);
}

bool Program::attach(Time now, bool paused) {
    std::vector<const FunctionRecord*> through = paused ? decltype(candidates_)() : candidates_;
    for (const auto& section : sections_)
        if (section->has_winner() || (!is_at_rest(section->phase()) && !paused))
            through.push_back(&section->root());
    if (through.empty())
        return false;
    bool waking = false;
    for (const auto& instance : workload_.instances()) {
        // The children of a parent that never calls these would each inherit the request.
        const Process& process = instance->process();
        if (instance->ready(now) || instance->resting(now) || (process.is_forebear() && !process.hot()))
            continue;
        instance->attempt(now, [&] { instance->attach(now, through); });
        if (instance->ready(now))
            workload_.redeploy(instance);
        waking |= instance->waking(now);
    }
    return waking;
}

bool Program::discover(Time now) {
    if (!discovery_.probing() && !candidates_.empty()) {
        for (const auto& instance : workload_.ready_instances(now, 1)) {
            probed_ = instance;
            instance->attempt(now, [&] { discovery_.start(*instance, std::exchange(candidates_, {}), now); });
        }
    }
    if (!discovery_.probing())
        return false;
    const auto instance = probed_.lock();
    const std::vector<FunctionId> roots = workload_.roots();
    std::optional<std::vector<ChosenSection>> chosen;
    if (!instance || !instance->attempt(now, [&] { chosen = discovery_.step(*instance, now, roots); }))
        chosen = discovery_.cut_short(now, roots);
    try {
        for (const ChosenSection& section : chosen.value_or(std::vector<ChosenSection>())) {
            // With a round number, like hosts can share their code.
            const double chunk =
                std::exp2(std::round(std::log2(std::clamp(loop_chunk / section.mean_call, 1.0, 1e9))));
            const bool is_loop = workload_.catalog().at(section.root)->is_loop();
            add_section({.root = section.root, .chunk = is_loop ? static_cast<std::uint64_t>(chunk) : 1}, {},
                        now);
            sections_.back()->save();
            log::info("{}: {:.0f}% of the program's time", sections_.back()->report().names().title(),
                      100 * section.share);
        }
    } catch (const Error& error) {
        failure_ = error.what();
    }
    return true;
}

bool Program::run_checks(Time now) {
    for (const auto& section : sections_) {
        if (section->is_checking())
            section->step_check(now);
        if (section->is_checking())
            return true;
    }
    if (!workload_.hot() || workload_.ready_instances(now, 1).empty())
        return false;
    for (const auto& section : sections_) {
        if (now >= section->check_due() && sections_[turn_]->make_way(now))
            section->start_check(now);
        if (section->is_checking())
            return true;
        if (section->check_due() > now)
            next_step_ = std::min(next_step_, section->check_due());
    }
    return false;
}

bool Program::run_experiments(Time now) {
    if (sections_.empty())
        return false;
    if (run_checks(now))
        return true;
    Section& current = *sections_[turn_];
    if (current.in_experiment())
        current.step_experiment(now);
    // A trial may wait for a short job's next run, but nothing waits for a program that has gone cold.
    if (current.in_experiment() && now > workload_.last_hot() + cold_after && workload_.has_instances())
        current.abandon_experiment();
    if (current.in_experiment())
        return current.is_measuring();
    if (!workload_.hot() || workload_.ready_instances(now, 1).empty())
        return false;
    for (std::size_t tried = 0; tried < sections_.size(); ++tried) {
        turn_ = (turn_ + 1) % sections_.size();
        if (sections_[turn_]->start_experiment(now))
            return true;
    }
    return false;
}

bool Program::deploy(Time now) {
    workload_.deployment().step(now, [&](Instance& instance) {
        bool done = true;
        for (const auto& section : sections_) {
            if (instance.ready(now))
                instance.attempt(now, [&] { done &= section->deploy(instance); });
            else if (!section->has_winner() && is_at_rest(section->phase()))
                instance.attempt(now, [&] { instance.route(section->root(), 0); });
        }
        return done && !instance.resting(now);
    });
    return workload_.deployment().due() < now + 200ms;
}

bool Program::step(Time now, bool paused) {
    if (!workload_.is_due(now))
        return false;
    workload_.measure(now);
    next_step_ = Time::max();
    paused |= workload_.is_approved_only();
    if (std::exchange(is_paused_, paused) != paused && paused)
        settle(now);
    if (now >= next_review_)
        review(now, paused);
    const bool in_experiment =
        std::ranges::any_of(sections_, &Section::in_experiment) || hot_set_->in_experiment();
    at_work_ = workload_.cores() > 0 && !paused &&
               (in_experiment || (workload_.hot() && (workload_.has_search() || hot_set_->at_work())));
    if (!workload_.has_instances() && !discovery_.probing() && !in_experiment) {
        hot_set_->abandon_experiment();
        return false;
    }
    bool busy = attach(now, paused);
    for (const auto& instance : workload_.instances()) {
        busy |= instance->renewal().step(now);
        if (instance->attached())
            instance->allow_threads(workload_.settings().threads, now);
    }
    busy |= hot_set_->step(now, paused);
    yield_to_image(now);
    if (!paused) {
        busy |= exploring();
        busy |= discover(now);
        busy |= run_experiments(now);
    }
    busy |= deploy(now);
    // Most of what a short run has counted ends with it.
    if (const Seconds age = now - workload_.last_arrival(); busy && age < young_for)
        next_step_ = std::min<Time>(next_step_, now + std::max(shortest_young_tick, age / 2));
    workload_.rest_until(busy || at_work_ ? now
                                          : std::min({next_review_, workload_.deployment().due(), due()}));
    return busy;
}

void Program::settle(Time now) {
    for (const auto& section : sections_) {
        section->stop_check();
        section->abandon_experiment();
    }
    hot_set_->abandon_experiment();
    for_all_books(&Books::save);
    discovery_.cancel();
    candidates_.clear();
    for (const auto& instance : workload_.instances())
        keep_only_winners(*instance, now);
    workload_.redeploy();
    deploy(now);
}

} // namespace halo
