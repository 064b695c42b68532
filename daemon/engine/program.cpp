#include "engine/program.hpp"

#include "base/digest.hpp"
#include "base/log.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace halo {
namespace {

constexpr Seconds review_interval = 500ms;
/// The heat of a bursty program wavers, so it must have stayed low for this long.
constexpr Seconds cold_after = 20s;
constexpr Seconds loop_chunk = 2ms;

} // namespace

std::string Program::key_of(const ElfFile& file, uid_t uid, const TuneSettings& settings,
                            const Services& services) {
    std::vector<std::string> first(settings.first.size());
    std::ranges::transform(settings.first, first.begin(), describe);
    return digest(fmt::format("{} {} {} {} {} {} {} {} {};{}", file.content_digest(), services.cpu, uid,
                              static_cast<int>(settings.mode), static_cast<int>(settings.float_mode),
                              static_cast<int>(settings.strategy), settings.specialize, settings.experimental,
                              fmt::join(first, "\n"), fmt::join(settings.exclude, "\n")));
}

Program::Program(std::string key, std::shared_ptr<const ElfFile> file, const Process& first,
                 Services& services, Time now)
    : key_(std::move(key)), exe_(first.facts.exe), uid_(first.facts.uid), settings_(first.grant->settings),
      catalog_(std::move(file)), services_(services), discovery_(catalog_, heat_.tree()), born_(now),
      last_seen_(now) {
    for (StoredSection& stored : services_.store.sections(key_))
        add_section(decode<SectionFacts>(stored.profile), std::move(stored.history), now);
}

void Program::add_section(SectionFacts facts, History history, Time now) {
    const FunctionRecord* root = catalog_.at(facts.root);
    if (root && root->gate != 0 && sections_.size() < abi::max_sections)
        sections_.push_back(
            std::make_shared<Section>(*this, sections_.size(), std::move(facts), std::move(history), now));
}

void Program::keep_only_winners(Instance& instance, Time now) {
    const auto has_winner = [&](const FunctionRecord& gate) {
        return std::ranges::any_of(
            sections_, [&](const auto& each) { return &each->root() == &gate && each->has_winner(); });
    };
    instance.attempt(now, [&] { instance.close_gates(has_winner); });
}

void Program::add(const std::shared_ptr<Instance>& instance, Time now) {
    instances_.push_back(instance);
    next_step_ = next_review_ = {};
    // A parent, or an earlier halod, may have left code in. A known winner stays until it is replaced.
    keep_only_winners(*instance, now);
    instance->attempt(now, [&] {
        for (const auto& section : sections_)
            if (section->has_winner() && instance->inherits(section->root()))
                section->inherited_by(*instance);
    });
    born_ = std::min<Time>(born_, now - age_of(instance->process().pid));
}

void Program::remove(const Instance& instance, std::string_view cause) {
    std::erase_if(instances_,
                  [&](const auto& each) { return each.expired() || each.lock().get() == &instance; });
    if (instance.attached() || instance.inherited())
        for (const auto& section : sections_)
            section->taken_from(instance.process().pid, cause, instances_.empty());
}

bool Program::has_instances() const {
    return std::ranges::any_of(instances_, [](const auto& each) { return !each.expired(); });
}

void Program::redeploy() {
    for (const auto& instance : live_instances())
        redeploy(*instance);
}

void Program::redeploy(Instance& instance) {
    instance.deployed = false;
    next_step_ = next_deploy_ = {};
}

std::vector<std::shared_ptr<Instance>> Program::live_instances() const {
    std::vector<std::shared_ptr<Instance>> live;
    for (const auto& each : instances_)
        if (auto instance = each.lock())
            live.push_back(std::move(instance));
    return live;
}

std::vector<std::shared_ptr<Instance>> Program::ready_instances(Time now, std::size_t most) const {
    auto ready = live_instances();
    std::erase_if(ready, [&](const auto& instance) { return !instance->ready(now); });
    // A process that has only just started may not outlive a trial.
    std::ranges::sort(ready, std::greater(), [&](const auto& instance) {
        const Process& process = instance->process();
        return std::pair(process.hot() && now > process.first_seen + 1s, process.cores);
    });
    // An idle process would only hold a trial up.
    while (ready.size() > most || (ready.size() > 1 && !ready.back()->process().hot()))
        ready.pop_back();
    return ready;
}

void Program::sample(const Instance& instance, std::span<const std::uint64_t> stack, Seconds weight) {
    std::vector<FunctionId> path;
    bool foreign = false;
    bool was_new = false;
    std::array<Section::Seen, abi::max_sections> seen{};
    for (const std::uint64_t address : stack) {
        const std::uint64_t in_file = address - instance.bias();
        const bool in_old_code =
            catalog_.file().span().contains(in_file) && !catalog_.room().bytes.contains(in_file);
        const FunctionRecord* old = in_old_code ? catalog_.containing(in_file) : nullptr;
        const ImageName* image = old ? nullptr : instance.image_at(address);
        if (old || image) {
            const FunctionId function =
                old ? old->entry : Heat::function_of(sections_[image->section]->root());
            // A harness, a version and the function that holds a loop are one call, not a recursion.
            if (path.empty() || path.back() != function || (old && !was_new))
                path.push_back(function);
        }
        if (image)
            seen[image->section] =
                std::max(seen[image->section], sections_[image->section]->seen_in(image->version));
        was_new = image != nullptr;
        foreign |= path.empty();
    }
    for (std::size_t number = 0; number < sections_.size(); ++number)
        sections_[number]->sampled(seen[number], weight);
    std::ranges::reverse(path);
    heat_.add(path, foreign, weight);
}

std::vector<FunctionId> Program::roots() const {
    std::vector<FunctionId> entries;
    for (const auto& section : sections_)
        if (section->refusal().empty())
            entries.push_back(section->root().entry);
    return entries;
}

double Program::own_cores_of(const FunctionRecord& root) const {
    return cores_ * heat_.own_share_of(root, roots());
}

std::vector<FunctionId> Program::roots_apart_from(const Section& outer) const {
    std::vector<FunctionId> entries;
    for (const auto& section : sections_) {
        if (section.get() == &outer)
            break;
        if (section->stands_alone())
            entries.push_back(section->root().entry);
    }
    return entries;
}

double Program::saving() const {
    double saving = 0;
    for (const auto& section : sections_)
        saving += section->saving();
    return saving;
}

bool Program::exploring() const {
    return hot() && !services_.paused && settings_.mode == Mode::Tune && sections_.empty() &&
           (!heat_.has_settled() || (discovery_.probing() && heat_.tree().total() < 2));
}

std::string Program::reason() const {
    if (!roots().empty())
        return "";
    if (!failure_.empty() || !sections_.empty())
        return failure_.empty() ? sections_.back()->refusal() : failure_;
    if (heat_.tree().total() < 2)
        return "";
    if (heat_.is_mostly_foreign())
        return "its time goes to code that was not built with -fhalo; rebuild that code with halo-cc";
    return "no hot function or long loop of it is entered again, so there is no point at which to swap code";
}

void Program::review(Time now) {
    next_review_ = now + (sections_.empty() && !heat_.has_settled() ? 50ms : review_interval);
    if (services_.paused || settings_.mode != Mode::Tune)
        return;
    for (const auto& section : sections_) {
        section->watch(now);
        if (!section->refusal().empty())
            discovery_.reject(section->root().entry);
    }
    if (heat_.has_settled() && hot() && !discovery_.probing() && failure_.empty() &&
        sections_.size() < abi::max_sections)
        candidates_ = discovery_.candidates(now, roots());
}

bool Program::attach(Time now) {
    std::vector<const FunctionRecord*> through = services_.paused ? decltype(candidates_)() : candidates_;
    for (const auto& section : sections_)
        if (section->has_winner() || (!section->at_rest() && !services_.paused))
            through.push_back(&section->root());
    bool waking = false;
    for (const auto& instance : through.empty() ? decltype(live_instances())() : live_instances()) {
        if (instance->ready(now) || instance->resting(now))
            continue;
        instance->attempt(now, [&] { instance->attach(now, through); });
        if (instance->ready(now))
            redeploy(*instance);
        waking |= instance->waking(now) || (!instance->attached() && services_.wakes_left == 0);
    }
    return waking;
}

bool Program::discover(Time now) {
    if (!discovery_.probing() && !candidates_.empty()) {
        for (const auto& instance : ready_instances(now, 1)) {
            probed_ = instance;
            instance->attempt(now, [&] { discovery_.start(*instance, std::exchange(candidates_, {}), now); });
        }
    }
    if (!discovery_.probing())
        return false;
    const auto instance = probed_.lock();
    std::optional<std::vector<ChosenSection>> chosen;
    if (!instance || !instance->attempt(now, [&] { chosen = discovery_.step(*instance, now, roots()); }))
        chosen = discovery_.cut_short(roots());
    try {
        for (const ChosenSection& section : chosen.value_or(std::vector<ChosenSection>())) {
            const double chunk = std::clamp(loop_chunk / section.mean_call, 1.0, 1e9);
            add_section({.root = section.root, .chunk = static_cast<std::uint64_t>(chunk)}, {}, now);
            sections_.back()->save();
            log::info("{} in {}: {:.0f}% of the program's time", sections_.back()->status().root,
                      std::filesystem::path(exe_).filename().string(), 100 * section.share);
        }
    } catch (const Error& error) {
        failure_ = error.what();
    }
    return true;
}

bool Program::run_trials(Time now) {
    if (sections_.empty())
        return false;
    if (sections_[turn_]->in_trial())
        sections_[turn_]->step_trial(now);
    // A race may wait for a short job's next run, but no trial waits for a program that has gone cold.
    if (sections_[turn_]->in_trial() && now > last_hot_ + cold_after && has_instances())
        sections_[turn_]->abandon_trial();
    if (sections_[turn_]->in_trial())
        return sections_[turn_]->is_measuring();
    if (!hot() || ready_instances(now, 1).empty())
        return false;
    for (std::size_t tried = 0; tried < sections_.size(); ++tried) {
        turn_ = (turn_ + 1) % sections_.size();
        if (sections_[turn_]->start_trial(now))
            return true;
    }
    return false;
}

bool Program::deploy(Time now) {
    if (now >= next_deploy_) {
        deploy_delay_ = next_deploy_ == Time() ? 5ms : std::min<Seconds>(2 * deploy_delay_, 5s);
        bool done = true;
        for (const auto& instance : live_instances()) {
            if (std::exchange(instance->deployed, true))
                continue;
            for (const auto& section : sections_) {
                if (instance->ready(now))
                    instance->attempt(now, [&] { instance->deployed &= section->deploy(*instance); });
                else if (!section->has_winner() && section->at_rest())
                    instance->attempt(now, [&] { instance->route(section->root(), 0); });
            }
            instance->deployed &= !instance->resting(now);
            done &= instance->deployed;
        }
        next_deploy_ = done ? Time::max() : now + deploy_delay_;
    }
    return next_deploy_ < now + 200ms;
}

bool Program::step(Time now) {
    if (now < next_step_)
        return false;
    std::erase_if(instances_, [](const auto& instance) { return instance.expired(); });
    cores_ = 0;
    for (const auto& instance : instances_) {
        cores_ += instance.lock()->process().cores;
        last_seen_ = now;
    }
    last_hot_ = hot() ? now : last_hot_;
    if (now >= next_review_)
        review(now);
    at_work_ = cores_ > 0 && !services_.paused && std::ranges::any_of(sections_, [&](const auto& each) {
                   return each->in_trial() || (hot() && !each->at_rest() && heat_.is_warm(each->root()));
               });
    if (instances_.empty() && !discovery_.probing() && std::ranges::none_of(sections_, &Section::in_trial))
        return false;
    bool busy = attach(now) || exploring();
    if (!services_.paused) {
        busy |= discover(now);
        busy |= run_trials(now);
    }
    busy |= deploy(now);
    next_step_ = busy || at_work_ ? now : std::min(next_review_, next_deploy_);
    return busy;
}

void Program::settle(Time now) {
    for (const auto& section : sections_)
        section->abandon_trial();
    discovery_.cancel();
    candidates_.clear();
    for (const auto& instance : live_instances())
        keep_only_winners(*instance, now);
    redeploy();
    deploy(now);
}

} // namespace halo
