#include "stress/module.hpp"

#include "base/log.hpp"
#include "processor/tracing.hpp"
#include "profile/readings.hpp"

#include <algorithm>

namespace halo::stress {
namespace {

constexpr std::size_t most_subjects = 128;
/// A process waits only milliseconds for its answer, which a busy machine can miss.
constexpr unsigned most_attaches = 50;

} // namespace

StressedModule::StressedModule(Instance& instance, Plan& plan) : instance_(instance), plan_(plan) {
    for (Subject* subject : plan.offer(most_subjects))
        turns_.push_back({.subject = subject});
}

std::uint64_t StressedModule::original(const Subject& subject) const {
    return instance_.bias() + subject.record->body();
}

std::optional<Need> StressedModule::start(Time now) {
    if (turns_.empty() || instance_.attached())
        return std::nullopt;
    const Subject& door = *turns_.front().subject;
    try {
        instance_.attach(now, std::array{door.record});
    } catch (const Error&) {
        if (++failed_attaches_ == most_attaches)
            throw;
        return start(now);
    }
    if (!instance_.attached())
        return Need{.detour = {{instance_.bias() + door.record->entry, original(door)}}};

    for (Turn& turn : turns_)
        begin(turn, nullptr, original(*turn.subject), 0);
    return std::nullopt;
}

void StressedModule::begin(Turn& turn, Variant* version, std::uint64_t target, std::uint64_t length) {
    const FunctionRecord& record = *turn.subject->record;
    turn = {.subject = turn.subject,
            .version = version,
            .meter =
                instance_.arena().place(host::make_meter(length, target, instance_.bias() + record.entry), 0),
            .length = length,
            .earlier = turn.earlier + turn.collected};
    instance_.route(record, turn.meter.entry);
}

const Placement* StressedModule::place(const Subject& subject, const Variant* version) try {
    if (version && !placed_.contains(version))
        placed_[version] = {&subject, instance_.arena().place(version->image, 0, Arena::Use::Experiment)};
    return version ? &placed_.at(version).second : nullptr;
} catch (const Error& error) {
    // A symbol that is bound lazily may fit by a later turn.
    log::debug("{}: {}", plan_.title(subject), error.what());
    return nullptr;
}

std::optional<Need> StressedModule::serve(std::uint64_t address) {
    const auto turn = std::ranges::find_if(
        turns_, [&](const Turn& each) { return each.meter.start <= address && address < each.meter.end; });
    if (turn == turns_.end())
        return std::nullopt;
    Subject& subject = *turn->subject;
    collect(*turn);
    if (!turn->next) {
        if (subject.instrumented.empty() && subject.refusal.empty()) {
            read_slots(instance_, subject.profiler.facts());
            subject.profiler.finds_secrets(instance_.process().pid, instance_.process().grant->settings);
        }
        std::variant<Variant*, Job> next = plan_.next_turn(subject);
        if (Job* job = std::get_if<Job>(&next)) {
            JobFiles files{plan_.catalog().shared_file()};
            for (const Library& library : job->section.libraries)
                files.push_back(instance_.linkage().module_of(library).file);
            return Need{.compile = {{&plan_, &subject, std::move(*job), std::move(files)}}};
        }
        turn->next = std::get<Variant*>(next);
    }

    const Placement* code = place(subject, *turn->next);
    // Turns grow with the calls so far, so their number grows only with the logarithm. A short profile makes
    // for many assumptions that fail later.
    const std::uint64_t length = 1 + subject.random() % (1 + (turn->earlier + turn->collected) / 2);
    begin(*turn, code ? *turn->next : nullptr, code ? code->entry : original(subject), length);
    return std::nullopt;
}

void StressedModule::collect(Turn& turn) {
    const auto count = instance_.memory().read<std::uint64_t>(turn.meter.counters);
    const std::uint64_t calls = count - (count > turn.length ? 1 : 0); // the held one did not get through
    const std::uint64_t more = calls - std::exchange(turn.collected, calls);
    if (!turn.version || more == 0)
        return;
    Subject& subject = *turn.subject;
    plan_.note_calls(subject, *turn.version, more);
    if (subject.awaits_counts && turn.version == &subject.instrumented.back()) {
        Profiler& profiler = subject.profiler;
        profiler.counted(
            read_counts(instance_, placed_.at(turn.version).second, turn.version->image, profiler.members()));
        profiler.end_round();
        subject.awaits_counts = false;
    }
}

void StressedModule::collect() {
    for (Turn& turn : turns_)
        if (turn.version)
            collect(turn);
}

void StressedModule::report_fault(std::uint64_t address) const {
    for (const auto& [version, where] : placed_)
        if (const auto& [subject, placement] = where; placement.start <= address && address < placement.end)
            log::warning("the fault was in {} ({})", plan_.title(*subject), version->describe());
    for (const Turn& turn : turns_)
        if (turn.version)
            log::warning("it was running {} ({})", plan_.title(*turn.subject), turn.version->describe());
}

} // namespace halo::stress
