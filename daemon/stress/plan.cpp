#include "stress/plan.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "build/jobs.hpp"
#include "model/configuration_text.hpp"
#include "model/exclusion.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace halo::stress {
namespace {

constexpr std::size_t least_compiles = 2;
constexpr std::size_t most_compiles = 24;
constexpr std::uint64_t chunks[] = {1, 1, 2, 7, 100};

} // namespace

std::string Variant::describe() const {
    return counts ? "instrumented" : halo::describe(configuration);
}

void Tally::add(const Subject& subject) {
    const auto versions_run = std::ranges::count_if(subject.optimised, &Variant::calls);
    ++gates;
    called += subject.turns != 0;
    swapped += versions_run != 0;
    declined += !subject.refusal.empty();
    compiled += subject.optimised.size();
    ran += versions_run;
    failed += subject.failures.size();
    turns += subject.turns;
    for (const Variant& version : subject.optimised)
        calls += version.calls;
}

std::string Tally::describe() const {
    return fmt::format(
        "gates={} called={} swapped={} declined={} compiled={} ran={} failed={} calls={} turns={}", gates,
        called, swapped, declined, compiled, ran, failed, calls, turns);
}

Plan::Plan(const Catalog& catalog, std::string name, TuneSettings settings, std::uint64_t seed)
    : catalog_(catalog), name_(std::move(name)), settings_(std::move(settings)) {
    // Programs differ in their draws, and each can be repeated without the others.
    const std::string words = fmt::format("{} {}", seed, name_);
    std::seed_seq sequence(words.begin(), words.end());
    random_.seed(sequence);
    for (const FunctionRecord& record : catalog.records()) {
        const std::string symbol = record.gate ? catalog.symbol(record) : "";
        if (record.gate == 0 || is_excluded(settings_.exclude, symbol))
            continue;
        const std::size_t suffix = std::min(symbol.find('.'), symbol.size());
        subjects_.push_back({.record = &record,
                             .name = short_name(symbol.substr(0, suffix)) + symbol.substr(suffix),
                             .random = Random(random_()),
                             .profiler = Profiler({.root = record.entry}, {})});
    }
}

std::string Plan::title(const Subject& subject) const {
    return fmt::format("{} in {}", subject.name, name_);
}

std::vector<Subject*> Plan::offer(std::size_t most) {
    std::map<std::pair<unsigned, std::uint64_t>, Subject*> ranking;
    for (Subject& subject : subjects_)
        if (subject.refusal.empty())
            ranking[{subject.offers * (subject.turns != 0 ? 1 : 4), random_()}] = &subject;
    std::vector<Subject*> chosen;
    for (auto each = ranking.begin(); each != ranking.end() && chosen.size() < most; ++each)
        ++chosen.emplace_back(each->second)->offers;
    return chosen;
}

bool Plan::wants_version(const Subject& subject) const {
    const std::size_t compiles = subject.optimised.size() + subject.failures.size();
    if (settings_.strategy == Strategy::JitOnce)
        return compiles == 0;
    return compiles < least_compiles || (compiles < most_compiles && !coverage_.covers(subject.space));
}

Job Plan::job(Subject& subject, JobKind kind) const {
    Job job = make_job(kind, subject.profiler.facts(), settings_);
    job.section.chunk = chunks[subject.random() % std::size(chunks)];
    job.may_grow = subject.profiler.may_grow();
    job.configuration = coverage_.draw(subject.space, subject.random);
    return job;
}

std::variant<Variant*, Job> Plan::next_turn(Subject& subject) {
    Variant* version = nullptr;
    if (subject.turns % 3 != 0 && subject.refusal.empty()) {
        if (subject.awaits_counts)
            version = &subject.instrumented.back();
        else if (subject.space.empty())
            return job(subject, JobKind::Instrument);
        else if (std::exchange(subject.is_fresh, false))
            version = &subject.optimised.back();
        else if (wants_version(subject))
            return job(subject, JobKind::Optimise);
        else if (!subject.optimised.empty())
            version = &subject.optimised[subject.random() % subject.optimised.size()];
    }
    ++subject.turns;
    return version;
}

void Plan::job_finished(Subject& subject, const Job& job, JobResult result) {
    if (job.kind == JobKind::Optimise && result.error.empty()) {
        subject.optimised.push_back({.image = std::move(*result.image), .configuration = job.configuration});
        subject.is_fresh = true;
    } else if (job.kind == JobKind::Optimise) {
        subject.failures.push_back(fmt::format("{} ({})", result.error, describe(job.configuration)));
    } else if (!result.error.empty()) {
        subject.refusal = result.error;
    } else if (completes_profile(job, result)) {
        subject.profiler.complete(result);
        subject.space = knob_space(result.shape, settings_);
        coverage_.offer(subject.space);
    } else {
        subject.profiler.instrumented(std::move(result.members));
        subject.instrumented.push_back({.image = std::move(*result.image), .counts = true});
        subject.awaits_counts = true;
    }
}

void Plan::note_calls(const Subject& subject, Variant& version, std::uint64_t calls) {
    if (version.calls == 0 && calls != 0 && !version.counts)
        coverage_.note_run(subject.space, version.configuration);
    version.calls += calls;
}

void Plan::report(Tally& total) const {
    Tally own;
    for (const Subject& subject : subjects_) {
        own.add(subject);
        total.add(subject);
        if (!subject.refusal.empty())
            log::info("declined: {}: {}", title(subject), subject.refusal);
        for (const std::string& failure : subject.failures)
            log::info("failed: {}: {}", title(subject), failure);
        for (const Variant& version : subject.optimised)
            log::debug("version: {}: {} calls ({})", title(subject), version.calls, version.describe());
    }
    const std::vector<std::string> missing = coverage_.missing();
    if (!missing.empty())
        log::debug("not covered: {}: {}", name_, fmt::join(missing, " "));
    log::info("program: {}: {} knob_values={}/{}", name_, own.describe(),
              coverage_.offered() - missing.size(), coverage_.offered());
}

} // namespace halo::stress
