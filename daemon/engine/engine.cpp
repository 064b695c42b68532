#include "engine/engine.hpp"

#include "admit/arena_names.hpp"
#include "base/digest.hpp"
#include "base/log.hpp"
#include "build/commissions.hpp"
#include "build/governor.hpp"
#include "engine/processes.hpp"
#include "fleet/profile_pool.hpp"
#include "report/flames.hpp"
#include "report/ledger.hpp"
#include "store/rulings.hpp"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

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
        : is_private_(options.ancestor.has_value()), orders_(options.state_directory, !is_private_),
          rulings_(options.state_directory), witness_(start_witness(options)),
          sampler_(Sampler::start(options.ancestor)), store_(options.state_directory),
          reproducers_(options.state_directory),
          invitations_(options.sockets, is_private_ ? private_arena : system_arena),
          knowledge_(store_, options.fleet),
          processes_(sampler_, files_, invitations_,
                     {std::move(options.policy), orders_, store_, witness_.get(), options.ancestor},
                     {std::bind_front(&LiveEngine::section_parts, this),
                      std::bind_front(&LiveEngine::hot_set_parts, this)}),
          outsourcing_(*options.courier, Worker::source_digest()),
          commissions_(*options.courier, Worker::source_digest(), options.state_directory),
          profile_pool_(line_profiles_, *options.courier, options.state_directory),
          compilers_(options.budget, options.ranking, outsourcing_),
          // Whoever starts a private daemon is waiting for its result.
          governor_(options.budget, !is_private_, sampler_, compilers_, Clock::now(), options.fleet) {
        if (orders_.is_paused())
            log::info("experiments are still paused, until `haloctl resume`");
        if (orders_.has_reverts())
            log::info("a revert still stands, until `haloctl resume`");
        if (!is_private_)
            for (const pid_t pid : find_tuned_processes())
                processes_.adopt(pid, Clock::now());
    }

    [[nodiscard]] int sampler_descriptor() const override { return sampler_.descriptor(); }
    [[nodiscard]] std::vector<int> worker_descriptors() const override { return compilers_.descriptors(); }

    Time step(Time now) override {
        catch_up(now);
        timer_.absences().step(now);
        if (now >= next_upkeep_)
            keep_up(now);
        share_out(governor_.account(now, working_));
        if (ledger_.is_due(now))
            ledger_.add(balance(now), now);
        if (governor_.may_work())
            return work(now);
        compilers_.step(now, {}, false);
        for (Program* program : processes_.programs().all())
            program->hot_set()->abandon_experiment();
        governor_.sample(SamplingNeed::Watching, 1);
        return now + idle_tick;
    }

    Time answer_knocks(Time now) override { return invitations_.knocks().step(now); }

    [[nodiscard]] Status status() const override {
        Status status{.pid = getpid(),
                      .paused = orders_.is_paused(),
                      .reverted = orders_.has_reverts(),
                      .started = started_,
                      .policies = config_files_.policies,
                      .config_errors = config_files_.errors,
                      .store_trouble = store_.trouble() ? store_.trouble() : orders_.trouble(),
                      .saved_seconds = events_.saved().count(),
                      .lost_seconds = events_.lost().count(),
                      .fleet = knowledge_.fleet() ? knowledge_.fleet()->status() : std::nullopt};
        if (status.fleet) {
            outsourcing_.report(*status.fleet);
            commissions_.report(*status.fleet);
        }
        processes_.report(status);
        governor_.report(status);
        Gains gains;
        for (const Program* program : processes_.programs().all()) {
            program->add_gain_to(gains, Clock::now());
            for (const auto& section : program->sections())
                status.sections.push_back(section->status());
            if (program->hot_set()->exists())
                status.sections.push_back(program->hot_set()->status());
        }
        status.gains = gains.list(status);
        std::ranges::sort(status.sections, std::greater(), [](const SectionStatus& each) {
            return std::pair(each.cpu_percent, each.speedup);
        });
        return status;
    }

    std::optional<SectionStory> story(const std::string& id, uid_t caller, bool sees_all) override {
        if (HotSet* const hot_set = processes_.programs().find_hot_set(id))
            return sees_all || hot_set->report().names().uid == caller ? std::optional(hot_set->story())
                                                                       : std::nullopt;
        Section* const section = processes_.programs().find_section(id);
        const bool is_own = section && section->report().names().uid == caller;
        if (!section || !(is_own || sees_all))
            return std::nullopt;
        if (is_own || caller == 0)
            section->explain(Clock::now());
        return section->story();
    }

    Report report(std::optional<uid_t> only) override {
        const Time now = Clock::now();
        const auto& samples = processes_.samples().kept();
        Report report{.status = status(),
                      .window = samples.empty() ? 0 : (now - samples.front().time).count(),
                      .programs = time_by_program(processes_.samples(), only, files_,
                                                  [&] { return Clock::now() < now + time_for_names; }),
                      .ledger = ledger_.entries()};
        report.ledger.push_back(balance(now));
        for (const SectionStatus& section : report.status.sections)
            if (section.uid == only.value_or(section.uid) && report.timelines.size() < Report::most_timelines)
                report.timelines.push_back({section.id, report_of(section).log().trials()});
        malloc_trim(0); // of the symbol tables
        return report;
    }

    std::string line_profile(const std::string& exe) override {
        return profile_pool_.pooled(exe, Clock::now());
    }

    [[nodiscard]] bool has_changes() const override { return events_.has_changes(); }
    std::vector<Change> take_changes() override { return events_.take_changes(); }

    void pause() override {
        orders_.pause();
        end_experiments();
    }

    void resume() override {
        processes_.resume();
        for (Program* program : processes_.programs().all())
            program->workload().hurry();
    }

    void revert(const std::string& target) override { processes_.revert(target, catch_up()); }
    void forget(const std::string& exe) override { processes_.forget(exe, catch_up()); }

    void rule(const std::string& id, Decree::Kind kind, bool for_fleet) override {
        const std::optional<Programs::Winner> winner = processes_.programs().find_winner(id);
        if (!winner)
            throw Error("no section has the ID {}; haloctl status lists them", id);
        if (kind != Decree::Kind::Lift && !winner->configuration)
            throw Error("section {} has no winner", id);
        const std::optional<FleetStatus> fleet =
            knowledge_.fleet() ? knowledge_.fleet()->status() : std::nullopt;
        if (for_fleet && !fleet)
            throw Error("this host is in no fleet; see halo-fleet(7)");
        if (for_fleet && fleet->trouble)
            throw Error("the fleet cannot be used now, and haloctl status says why; leave out --fleet for "
                        "this host alone");
        const Decree decree{kind, winner->configuration.value_or(Configuration())};
        const std::string subject = subject_in(*winner->workload, winner->root);
        rulings_.decree(subject, decree, for_fleet);
        if (for_fleet)
            knowledge_.fleet()->publish(subject, decree);
        follow_rulings(catch_up());
    }

    Regions attach(std::string_view token) override {
        Regions regions = processes_.programs().admit(token);
        just_attached_ = true;
        return regions;
    }

    void reconfigure(BudgetSettings budget, PolicyLookup policy) override {
        governor_.reconfigure(budget);
        processes_.set_policy(std::move(policy), catch_up());
    }

    void describe(const ConfigFiles& files) override { config_files_ = files; }

    void shut_down() override {
        processes_.hear_witness(catch_up());
        end_experiments();
    }

private:
    static std::string subject_in(const Workload& workload, FunctionId root) {
        return subject_of(workload.catalog().file().content_digest(), root, workload.settings());
    }

    std::function<Ruling()> ruling_for(const Workload& workload, FunctionId root) {
        return std::bind_front(&Rulings::of, &rulings_, subject_in(workload, root));
    }

    void follow_rulings(Time now) {
        for (Program* program : processes_.programs().all())
            program->follow_rulings(now);
    }

    /// What the daemon spends while it only watches is the machine's, and no program's.
    void share_out(Seconds overhead) {
        std::vector<Program*> programs = working_ ? processes_.programs().all() : std::vector<Program*>();
        std::erase_if(programs, std::not_fn(&Program::at_work));
        for (Program* program : programs)
            program->charge(overhead / programs.size());
    }

    HotSet::Parts hot_set_parts(const Workload& workload) {
        const SectionNames names{.key = {workload.key()},
                                 .uid = workload.uid(),
                                 .exe = workload.exe(),
                                 .root =
                                     "image of " + std::filesystem::path(workload.path()).filename().string(),
                                 .container = workload.container()};
        return {Versions(store_, names.key, build_),
                SectionReport(names, store_, events_),
                store_,
                line_profiles_,
                reproducers_,
                ruling_for(workload, 0)};
    }

    Section::Parts section_parts(const Workload& workload, SectionFacts facts, Time now) {
        const Catalog& catalog = workload.catalog();
        const SectionNames names{.key = {workload.key(), facts.root},
                                 .uid = workload.uid(),
                                 .exe = workload.exe(),
                                 .root = describe_root(catalog, *catalog.at(facts.root)),
                                 .container = workload.container()};
        return {.profiler = Profiler(std::move(facts), now),
                .learner = Learner(knowledge_,
                                   {names.key, names.exe, catalog.file().content_digest(), names.title()},
                                   workload.settings()),
                .versions = Versions(store_, names.key, build_),
                .timer = timer_,
                .report = SectionReport(names, store_, events_),
                .store = store_,
                .line_profiles = line_profiles_,
                .ruling = ruling_for(workload, names.key.root)};
    }

    SectionReport& report_of(const SectionStatus& section) {
        const Programs& programs = processes_.programs();
        return section.is_image ? programs.find_hot_set(section.id)->report()
                                : programs.find_section(section.id)->report();
    }

    void end_experiments() {
        for (Program* program : processes_.programs().all())
            program->settle(Clock::now());
        processes_.brief_witness();
    }

    /// Makes up for what could not be read, written or heard at the time.
    void keep_up(Time now) {
        next_upkeep_ = now + upkeep_interval;
        const bool was_read = store_.was_read();
        store_.mend();
        orders_.mend();
        profile_pool_.step(now);
        if (std::optional<RulingMap> news =
                knowledge_.fleet() ? knowledge_.fleet()->take_rulings() : std::nullopt) {
            rulings_.hear(std::move(*news));
            follow_rulings(now);
        }
        processes_.hear_witness(now);
        if (was_read != store_.was_read())
            processes_.reconsider(now);
    }

    /// Forks and exits wake nobody, so a command that concerns all processes learns of them first.
    Time catch_up(Time now = Clock::now()) {
        sampler_.drain([&](const SamplerEvent& event) { processes_.handle(event, now); });
        return now;
    }

    [[nodiscard]] LedgerEntry balance(Time now) const {
        Status spending;
        governor_.report(spending);
        return {since_epoch(now), events_.saved().count(), spending.cpu_seconds, events_.lost().count()};
    }

    void compile_for(std::span<Program* const> programs, Time now) {
        std::vector<std::shared_ptr<JobSource>> sources;
        bool times_threads = false;
        for (const Program* program : programs) {
            times_threads |= std::ranges::any_of(program->sections(), &Section::times_threads);
            if (program->workload().is_approved_only())
                continue;
            sources.insert(sources.end(), program->sections().begin(), program->sections().end());
            sources.push_back(program->hot_set());
        }
        commissions_.add_sources_to(sources);
        compilers_.step(now, sources, governor_.may_compile() && !times_threads);
    }

    Time work(Time now) {
        Time due = processes_.step(now);
        const bool paused = orders_.is_paused();
        std::vector<Program*> programs = processes_.programs().all();
        std::erase_if(programs, [&](const Program* each) {
            return !each->workload().has_instances() && now > each->workload().last_seen() + expected_return;
        });
        compile_for(paused ? std::span<Program*>() : programs, now);
        if (!paused)
            commissions_.step(now);

        invitations_.ration(wakes_in_step);
        bool busy = false;
        double max_slowdown = 1;
        working_ = compilers_.has_jobs() || commissions_.is_in_demand(now) || is_private_;
        const Seconds check_interval = governor_.shortest_check_interval(std::transform_reduce(
            programs.begin(), programs.end(), std::size_t{0}, std::plus(), std::mem_fn(&Program::winners)));
        for (Program* program : programs) {
            program->workload().set_least_check_interval(check_interval);
            busy |= program->step(now, paused);
            working_ |= program->at_work();
            due = std::min(due, program->due());
            if (program->workload().hot())
                max_slowdown = std::min(max_slowdown, program->workload().settings().max_slowdown);
        }
        processes_.brief_witness();
        const bool exploring = !paused && std::ranges::any_of(programs, &Program::exploring);
        governor_.sample(exploring  ? SamplingNeed::Exploring
                         : working_ ? SamplingNeed::Tuning
                                    : SamplingNeed::Watching,
                         max_slowdown);
        const Seconds tick = std::exchange(just_attached_, false) ? after_attach
                             : busy                               ? governor_.shortest_tick()
                             : working_ ? std::max(working_tick, 2 * governor_.shortest_tick())
                                        : idle_tick;
        // A worker that runs must be stopped soon after the budget is spent.
        const bool compiling = compilers_.has_workers() && governor_.may_compile();
        return std::min(due, now + (compiling ? std::min(tick, working_tick) : tick));
    }

    bool is_private_; ///< it serves `haloctl run`
    /// Names this build of Halo, whose code and profiles suit no other.
    std::string build_ = digest(digest(read_file("/proc/self/exe")) + Worker::build_digest());
    Orders orders_;
    Rulings rulings_;
    /// Comes before the sampler, so that it has noted a crash by the time that the sampler tells of it.
    std::unique_ptr<Witness> witness_;
    Sampler sampler_;
    Store store_;
    LineProfiles line_profiles_{store_};
    Reproducers reproducers_;
    ElfCache files_;
    Invitations invitations_;
    Knowledge knowledge_;
    BlockTimer timer_;
    Events events_;
    Processes processes_;
    Outsourcing outsourcing_;
    Commissions commissions_;
    fleet::ProfilePool profile_pool_;
    CompilerPool compilers_;
    Governor governor_;
    Ledger ledger_;
    ConfigFiles config_files_;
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
