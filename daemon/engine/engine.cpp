#include "engine/engine.hpp"

#include "engine/compiler_pool.hpp"
#include "engine/roster.hpp"

#include <unistd.h>

#include <algorithm>

namespace halo {
namespace {

// Samples per second on each CPU.
constexpr unsigned idle_frequency = Sampler::initial_frequency;
constexpr unsigned tuning_frequency = 49;
constexpr unsigned exploring_frequency = 499;

constexpr Seconds busy_tick = 10ms;
constexpr Seconds working_tick = 50ms;
constexpr Seconds idle_tick = 250ms;
/// The process needs a moment to map what it was just sent.
constexpr Seconds after_attach = 1ms;
/// A short job that runs again and again is still worth compiling for between its runs.
constexpr Seconds expected_return = 30s;

class LiveEngine final : public Engine {
public:
    explicit LiveEngine(EngineOptions options)
        : sampler_(Sampler::start(options.ancestor)), services_(options.state_directory, options.bus_socket),
          roster_(services_, sampler_, std::move(options.policy)), compilers_(options.budget, Clock::now()),
          is_private_(options.ancestor.has_value()), last_step_(Clock::now()) {}

    [[nodiscard]] std::vector<int> descriptors() const override {
        std::vector<int> all = compilers_.descriptors();
        all.push_back(sampler_.descriptor());
        return all;
    }

    Time step(Time now) override {
        catch_up(now);
        const Time roster_due = roster_.step(now);

        std::vector<Program*> programs = roster_.programs();
        std::erase_if(programs, [&](Program* each) {
            return !each->has_instances() && now > each->last_seen() + expected_return;
        });
        const bool compiling = compilers_.step(now, services_.paused ? std::span<Program*>() : programs);
        bool busy = false;
        bool working = compiling || is_private_;
        for (Program* program : programs) {
            busy |= program->step(now);
            working |= program->at_work();
            saved_ += program->saved_cores() * (now - last_step_);
        }
        last_step_ = now;

        set_frequency(std::ranges::any_of(programs, &Program::exploring) ? exploring_frequency
                      : working                                          ? tuning_frequency
                                                                         : idle_frequency);
        const Seconds tick = std::exchange(just_attached_, false) ? after_attach
                             : busy                               ? busy_tick
                             : working                            ? working_tick
                                                                  : idle_tick;
        return std::min(roster_due, now + tick);
    }

    [[nodiscard]] Status status() const override {
        Status status{.pid = getpid(),
                      .paused = services_.paused,
                      .budget_cpu = compilers_.settings().cpu,
                      .cpu_seconds = compilers_.cpu_time().count(),
                      .saved_seconds = saved_.count(),
                      .lost_seconds = services_.lost.count(),
                      .processes = roster_.status(),
                      .ended = roster_.ended()};
        for (const Program* program : roster_.programs())
            for (const auto& section : program->sections())
                status.sections.push_back(section->status());
        std::ranges::sort(status.processes, std::greater(), &ProcessStatus::cpu_percent);
        std::ranges::sort(status.sections, std::greater(), [](const SectionStatus& each) {
            return std::pair(each.cpu_percent, each.speedup);
        });
        return status;
    }

    void pause() override {
        services_.paused = true;
        for (Program* program : roster_.programs())
            program->settle(Clock::now());
    }

    void resume() override {
        services_.paused = false;
        roster_.end_reverts();
    }

    void revert(const std::string& target) override { roster_.revert(target, catch_up()); }
    void forget(const std::string& exe) override { roster_.forget(exe, catch_up()); }

    Regions attach(std::string_view token) override {
        Regions regions = roster_.admit(token);
        just_attached_ = true;
        return regions;
    }

    void reconfigure(BudgetSettings budget, PolicyLookup policy) override {
        compilers_.reconfigure(budget);
        roster_.set_policy(std::move(policy), catch_up());
    }

    void shut_down() override { pause(); }

private:
    /// Forks and exits wake nobody, so a command that concerns all processes learns of them first.
    Time catch_up(Time now = Clock::now()) {
        sampler_.drain([&](const SamplerEvent& event) { roster_.handle(event, now); });
        return now;
    }

    void set_frequency(unsigned hertz) {
        if (std::exchange(frequency_, hertz) != hertz)
            sampler_.set_frequency(hertz);
    }

    Sampler sampler_;
    Services services_;
    Roster roster_;
    CompilerPool compilers_;
    bool is_private_;
    Time last_step_;
    Seconds saved_{};
    unsigned frequency_ = idle_frequency;
    bool just_attached_ = false;
};

} // namespace

std::unique_ptr<Engine> Engine::start(EngineOptions options) {
    return std::make_unique<LiveEngine>(std::move(options));
}

} // namespace halo
