#include "engine/engine.hpp"

#include "base/log.hpp"
#include "engine/flames.hpp"
#include "engine/governor.hpp"
#include "engine/ledger.hpp"
#include "engine/roster.hpp"
#include "engine/survivors.hpp"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>

namespace halo {
namespace {

constexpr Seconds working_tick = 50ms;
constexpr Seconds idle_tick = 500ms;
/// The process needs a moment to map what it was just sent.
constexpr Seconds after_attach = 1ms;
constexpr unsigned wakes_in_step = 2;
/// A short job that runs again and again is still worth compiling for between its runs.
constexpr Seconds expected_return = 30s;
/// All else waits while a report is made.
constexpr Seconds time_for_names = 1s;
constexpr Seconds upkeep_interval = 1s;

std::unique_ptr<Witness> start_witness(const EngineOptions& options) try {
    return options.pins.empty() ? nullptr : std::make_unique<Witness>(options.pins, options.state_directory);
} catch (const std::runtime_error& error) {
    log::warning("a crash will go unseen while halod is down: {}", error.what());
    return nullptr;
}

class LiveEngine final : public Engine {
public:
    explicit LiveEngine(EngineOptions options)
        : orders_(options.state_directory, !options.ancestor), witness_(start_witness(options)),
          sampler_(Sampler::start(options.ancestor)),
          services_(options.state_directory, options.sockets, options.ancestor.has_value()),
          roster_(services_, sampler_, std::move(options.policy),
                  {orders_, witness_.get(), options.ancestor}),
          compilers_(options.budget, options.round_robin),
          // Whoever starts a private daemon is waiting for its result.
          governor_(options.budget, !services_.is_private, sampler_, compilers_, Clock::now(),
                    options.fleet) {
        services_.fleet = options.fleet;
        services_.paused = orders_.is_paused();
        if (orders_.is_paused())
            log::info("experiments are still paused, until `haloctl resume`");
        if (orders_.has_reverts())
            log::info("a revert still stands, until `haloctl resume`");
        if (!services_.is_private)
            for (const pid_t pid : find_survivors())
                roster_.adopt(pid, Clock::now());
    }

    [[nodiscard]] std::vector<int> descriptors() const override {
        std::vector<int> all = compilers_.descriptors();
        all.push_back(sampler_.descriptor());
        return all;
    }

    Time step(Time now) override {
        catch_up(now);
        services_.absences.step(now);
        if (now >= next_upkeep_)
            keep_up(now);
        governor_.account(now, working_);
        if (ledger_.is_due(now))
            ledger_.add(balance(now), now);
        if (governor_.may_work())
            return work(now);
        compilers_.step(now, {}, false);
        governor_.sample(SamplingNeed::Watching, 1);
        return now + idle_tick;
    }

    Time answer_knocks(Time now) override { return services_.knocks.step(now); }

    [[nodiscard]] Status status() const override {
        Status status{.pid = getpid(),
                      .paused = services_.paused,
                      .reverted = orders_.has_reverts(),
                      .started = started_,
                      .policies = files_.policies,
                      .config_errors = files_.errors,
                      .store_trouble =
                          services_.store.trouble() ? services_.store.trouble() : orders_.trouble(),
                      .saved_seconds = services_.saved.count(),
                      .lost_seconds = services_.lost.count(),
                      .processes = roster_.status(),
                      .ended = roster_.ended(),
                      .quarantined = roster_.quarantined(),
                      .fleet = services_.fleet ? services_.fleet->status() : std::nullopt};
        governor_.report(status);
        for (const Program* program : roster_.programs())
            for (const auto& section : program->sections())
                status.sections.push_back(section->status());
        std::ranges::sort(status.processes, std::greater(), &ProcessStatus::cpu_percent);
        std::ranges::sort(status.sections, std::greater(), [](const SectionStatus& each) {
            return std::pair(each.cpu_percent, each.speedup);
        });
        return status;
    }

    std::optional<SectionStory> story(const std::string& id, uid_t caller, bool sees_all) override {
        Section* const section = find_section(id);
        const bool is_own = section && section->status().uid == caller;
        if (!section || !(is_own || sees_all))
            return std::nullopt;
        if (is_own || caller == 0)
            section->explain(Clock::now());
        return section->story();
    }

    Report report(std::optional<uid_t> only) override {
        const Time now = Clock::now();
        const auto& samples = roster_.samples().kept();
        Report report{.status = status(),
                      .window = samples.empty() ? 0 : (now - samples.front().time).count(),
                      .programs = time_by_program(roster_.samples(), only, services_.files,
                                                  [&] { return Clock::now() < now + time_for_names; }),
                      .ledger = ledger_.entries()};
        report.ledger.push_back(balance(now));
        for (const SectionStatus& section : report.status.sections)
            if (section.uid == only.value_or(section.uid) && report.timelines.size() < Report::most_timelines)
                report.timelines.push_back({section.id, find_section(section.id)->trials()});
        malloc_trim(0); // of the symbol tables
        return report;
    }

    std::vector<Change> take_changes() override { return std::exchange(services_.changes, {}); }

    void pause() override {
        orders_.pause();
        end_experiments();
    }

    void resume() override {
        services_.paused = false;
        roster_.end_reverts(orders_);
        for (Program* program : roster_.programs())
            program->hurry();
    }

    void revert(const std::string& target) override { roster_.revert(target, orders_, catch_up()); }
    void forget(const std::string& exe) override { roster_.forget(exe, catch_up()); }

    Regions attach(std::string_view token) override {
        Regions regions = roster_.admit(token);
        just_attached_ = true;
        return regions;
    }

    void reconfigure(BudgetSettings budget, PolicyLookup policy) override {
        governor_.reconfigure(budget);
        roster_.set_policy(std::move(policy), catch_up());
    }

    void describe(const ConfigFiles& files) override { files_ = files; }

    void shut_down() override {
        roster_.hear_witness(catch_up());
        end_experiments();
    }

private:
    void end_experiments() {
        services_.paused = true;
        for (Program* program : roster_.programs())
            program->settle(Clock::now());
        roster_.brief_witness();
    }

    /// Makes up for what could not be read, written or heard at the time.
    void keep_up(Time now) {
        next_upkeep_ = now + upkeep_interval;
        const bool was_read = services_.store.was_read();
        services_.store.mend();
        orders_.mend();
        roster_.hear_witness(now);
        if (was_read != services_.store.was_read())
            roster_.reconsider(now);
    }

    /// Forks and exits wake nobody, so a command that concerns all processes learns of them first.
    Time catch_up(Time now = Clock::now()) {
        sampler_.drain([&](const SamplerEvent& event) { roster_.handle(event, now); });
        return now;
    }

    [[nodiscard]] Section* find_section(const std::string& id) const {
        for (const Program* program : roster_.programs())
            for (const auto& section : program->sections())
                if (section->id() == id)
                    return section.get();
        return nullptr;
    }

    [[nodiscard]] LedgerEntry balance(Time now) const {
        Status spending;
        governor_.report(spending);
        return {since_epoch(now), services_.saved.count(), spending.cpu_seconds, services_.lost.count()};
    }

    Time work(Time now) {
        const Time roster_due = roster_.step(now);
        std::vector<Program*> programs = roster_.programs();
        std::erase_if(programs, [&](Program* each) {
            return !each->has_instances() && now > each->last_seen() + expected_return;
        });
        compilers_.step(now, services_.paused ? std::span<Program*>() : programs, governor_.may_compile());

        services_.wakes_left = wakes_in_step;
        bool busy = false;
        double max_slowdown = 1;
        working_ = compilers_.has_jobs() || services_.is_private;
        for (Program* program : programs) {
            busy |= program->step(now);
            working_ |= program->at_work();
            if (program->hot())
                max_slowdown = std::min(max_slowdown, program->settings().max_slowdown);
        }
        roster_.brief_witness();
        governor_.sample(std::ranges::any_of(programs, &Program::exploring) ? SamplingNeed::Exploring
                         : working_                                         ? SamplingNeed::Tuning
                                                                            : SamplingNeed::Watching,
                         max_slowdown);
        const Seconds tick = std::exchange(just_attached_, false) ? after_attach
                             : busy                               ? governor_.shortest_tick()
                             : working_ ? std::max(working_tick, 2 * governor_.shortest_tick())
                                        : idle_tick;
        // A worker that runs must be stopped soon after the budget is spent.
        const bool compiling = compilers_.has_jobs() && governor_.may_compile();
        return std::min(roster_due, now + (compiling ? std::min(tick, working_tick) : tick));
    }

    Orders orders_;
    /// Comes first, so that it has noted a crash by the time that the sampler tells of it.
    std::unique_ptr<Witness> witness_;
    Sampler sampler_;
    Services services_;
    Roster roster_;
    CompilerPool compilers_;
    Governor governor_;
    Ledger ledger_;
    ConfigFiles files_;
    std::time_t started_ = std::time(nullptr);
    Time next_upkeep_{};
    bool working_ = false;
    bool just_attached_ = false;
};

} // namespace

std::unique_ptr<Engine> Engine::start(EngineOptions options) {
    return std::make_unique<LiveEngine>(std::move(options));
}

} // namespace halo
