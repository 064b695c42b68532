#include "race/turns.hpp"

#include <algorithm>
#include <cmath>

namespace halo {
namespace {

/// What the harness adds to a call that it times, and to one that it only passes on.
constexpr double timed_call_seconds = 60e-9;
constexpr double nested_call_seconds = 5e-9;
/// Credit reaches this far ahead, which bounds what a trial can still do after halod has died.
constexpr Seconds horizon = 60ms;
/// A block this long is not distorted by the page faults of new code.
constexpr double warm_block_seconds = 0.03;
/// A version may be many times slower than feared, so its first block is no longer than this.
constexpr Seconds first_block = 4ms;

std::uint32_t next_epoch() {
    static std::uint32_t epoch = 0;
    return ++epoch;
}

} // namespace

Turns::Turns(Plan plan, BlockTimer& timer, Time now)
    : plan_(std::move(plan)), timer_(timer), progressed_(now), stepped_(now), started_(now) {}

Turns::~Turns() {
    dismiss();
}

void Turns::dismiss() {
    plan_.warms_up &= calls_ == 0;
    for (const Runner& runner : std::exchange(runners_, {})) {
        if (const auto instance = runner.instance.lock()) {
            instance->arena().credits(plan_.section.number).store(0, std::memory_order_relaxed);
            instance->arena().orders(plan_.section.number).epoch.store(0, std::memory_order_release);
        }
    }
}

bool Turns::enlist(const std::shared_ptr<Instance>& instance, Time now) {
    return instance->attempt(now, [&] {
        instance->check_trials_allowed();
        const std::uint64_t original = instance->bias() + plan_.section.record->body();
        const auto entry = [&](const Version& version, Arena::Use use = Arena::Use::Lasting) {
            return version.image ? instance->place(plan_.section, version, use).entry : original;
        };
        const std::uint64_t harness = entry(plan_.harness);
        const std::array arms{entry(plan_.arms[0]), entry(plan_.arms[1], Arena::Use::Experiment)};
        auto absences = timer_.absences().watch(instance->process().pid, instance->arena().lanes());

        abi::Orders& orders = instance->arena().orders(plan_.section.number);
        const std::uint32_t epoch = next_epoch();
        orders.original = original;
        orders.incumbent = arms[0];
        orders.arms[0] = arms[0];
        orders.arms[1] = arms[1];
        orders.block_calls = calls_ == 0 && plan_.starts_small ? small_block() : plan_.block_calls;
        instance->arena().credits(plan_.section.number) = 0;
        orders.epoch.store(epoch, std::memory_order_release); // acquired in halo_begin()
        runners_.push_back({.instance = instance,
                            .absences = std::move(absences),
                            .epoch = epoch,
                            .harness = harness,
                            .block_calls = orders.block_calls,
                            .heard = now});
        instance->route(*plan_.section.record, harness);
        joined_ = now;
        grant(runners_.back(), *instance, now);
    });
}

unsigned Turns::small_block() const {
    const double share = plan_.block > first_block ? first_block / plan_.block : 1;
    return static_cast<unsigned>(std::ceil(share * plan_.block_calls));
}

Seconds Turns::expected_pair() const {
    return calls_ > 0 ? Seconds(measured_ / calls_ * plan_.block_calls) : 2 * plan_.block;
}

double Turns::expected_loss(unsigned block_calls) const {
    const double feared = plan_.feared_slowdown * plan_.block.count() / plan_.block_calls;
    return block_calls * std::max(calls_ > 0 ? lost_ / calls_ : feared, 2 * timed_call_seconds);
}

bool Turns::delays() const {
    const double slowdown = calls_ > 0 ? lost_ / first_arm_ : plan_.feared_slowdown;
    return plan_.arms[1].image && !plan_.burst && 1 + slowdown > delaying_ratio * plan_.speedup;
}

void Turns::charge(Instance& instance, Time now, double seconds) {
    instance.process().allowances->slowdown.charge(now, seconds / instance.process().duty());
    unreported_loss_ += Seconds(seconds);
}

void Turns::collect(Runner& runner, Instance& instance, Time now, std::vector<BlockPair>& pairs) {
    const double ticks_per_second = timer_.ticks_per_second();
    double untimed =
        runner.parked ? 0 : instance.process().cores * (now - std::max(stepped_, joined_)).count();
    for (const abi::Pair& raw : instance.arena().drain()) {
        if (raw.epoch != runner.epoch)
            continue;
        BlockPair pair{.first_arm = raw.first_arm & 1};
        for (const unsigned arm : {0, 1}) {
            // The process may lie, but no block is older than its trial.
            const double elapsed = std::min(static_cast<double>(raw.ticks[arm]) / ticks_per_second,
                                            (now - started_ + 1s).count());
            const double slow =
                std::min(static_cast<double>(raw.slow_ticks[arm]) / ticks_per_second, elapsed);
            // A thread that waits for its helpers is away too, so with those the elapsed time counts.
            const double away = slow > 0 && !has_threads()
                                    ? std::min(runner.absences->take(raw.number + arm).count(), slow)
                                    : 0;
            const double seconds = std::max(elapsed - away, timed_call_seconds);
            pair.seconds[arm] = std::max(
                seconds - static_cast<double>(raw.nested_calls[arm]) * nested_call_seconds, seconds / 4);
        }

        const double overhead = 2 * runner.block_calls * timed_call_seconds;
        const double lost = overhead + (plan_.burst ? 0 : pair.seconds[1] - pair.seconds[0]);
        // Noise makes equal versions differ in both directions, so only a rise of the running total is a
        // loss.
        charge(instance, now, std::max(std::max(lost_ + lost, 0.0) - std::max(lost_, 0.0), overhead));
        lost_ += lost;
        first_arm_ += pair.seconds[0];
        measured_ += pair.seconds[0] + pair.seconds[1];
        untimed -= pair.seconds[0] + pair.seconds[1];
        calls_ += runner.block_calls;
        if (delays())
            instance.process().was_delayed(now, Seconds(pair.seconds[1]));
        runner.outstanding = std::max(runner.outstanding - 1, 0);
        runner.heard = progressed_ = now;
        if (runner.pairs++ != 0 || !plan_.warms_up || pair.seconds[1] > warm_block_seconds)
            pairs.push_back(pair);
    }
    if (untimed > 0 && plan_.block > 0s)
        charge(instance, now, untimed / plan_.block.count() * plan_.block_calls * nested_call_seconds);
}

void Turns::park(Runner& runner, Instance& instance, bool parked) const {
    const Placement* incumbent = instance.placement(plan_.section, plan_.arms[0].name);
    if (parked == runner.parked || (parked && incumbent && !instance.arena().is_announced(*incumbent)))
        return;
    instance.route(*plan_.section.record, !parked ? runner.harness : incumbent ? incumbent->entry : 0);
    runner.parked = parked;
}

void Turns::grant(Runner& runner, Instance& instance, Time now) {
    auto& credits = instance.arena().credits(plan_.section.number);
    // A thread that ends, or that an exception takes out of the root, never finishes its pair.
    if (now > runner.heard + 500ms + 4 * expected_pair()) {
        runner.outstanding = std::clamp(credits.load(std::memory_order_relaxed), 0, runner.outstanding);
        runner.heard = now;
    }

    const Allowance& allowance = instance.process().allowances->slowdown;
    const double duty = instance.process().duty();
    if (runner.outstanding == 0 && runner.pairs != 0) {
        const bool fits = 2 * expected_loss(plan_.block_calls) / duty < allowance.whole();
        instance.arena().orders(plan_.section.number).block_calls = runner.block_calls =
            fits ? plan_.block_calls : small_block();
    }
    const double loss = expected_loss(runner.block_calls) / duty;
    // A block changes its size only between pairs.
    const bool singly = calls_ == 0 || runner.block_calls != plan_.block_calls;
    const double wanted = plan_.burst ? plan_.burst : singly ? 1 : 2 + horizon / expected_pair();
    int allowed =
        static_cast<int>(std::min({wanted, allowance.available(now) / loss, abi::ring_capacity / 2.0}));
    if (allowed == 0 && allowance.affords(now, loss))
        allowed = 1;
    if (instance.process().is_server && delays())
        allowed = std::min<int>(allowed, instance.process().may_be_delayed(now));
    if (allowed == 0)
        progressed_ = now; // waiting for the allowance is no sign of desertion
    if (allowed > runner.outstanding) {
        // Threads that race for the last credit take the count below zero.
        if (credits.load(std::memory_order_relaxed) < 0)
            credits.store(0, std::memory_order_relaxed);
        credits.fetch_add(allowed - runner.outstanding, std::memory_order_relaxed);
        runner.outstanding = allowed;
    }
    instance.attempt(now, [&] { park(runner, instance, runner.outstanding == 0); });
}

std::vector<BlockPair> Turns::step(Time now) {
    std::erase_if(runners_, [](const Runner& runner) { return runner.instance.expired(); });
    std::vector<BlockPair> pairs;
    for (Runner& runner : runners_) {
        const auto instance = runner.instance.lock();
        // The ring outlasts the process.
        collect(runner, *instance, now, pairs);
        if (instance->attempt(now, [&] { instance->check_trials_allowed(); }))
            grant(runner, *instance, now);
        else
            instance->arena().credits(plan_.section.number).store(0, std::memory_order_relaxed);
    }
    stepped_ = now;
    return pairs;
}

bool Turns::has_threads() const {
    return std::ranges::any_of(plan_.arms, &Version::shares_loops);
}

bool Turns::is_measuring() const {
    return std::ranges::any_of(runners_, &Runner::outstanding);
}

bool Turns::includes(const Instance& instance) const {
    return std::ranges::any_of(
        runners_, [&](const Runner& runner) { return runner.instance.lock().get() == &instance; });
}

std::shared_ptr<Instance> Turns::first_instance() const {
    return runners_.empty() ? nullptr : runners_.front().instance.lock();
}

bool Turns::has_had_its_turn(Time now) const {
    const auto instance = first_instance();
    return !instance ||
           now > joined_ + std::max<Seconds>(1s, 6 * expected_pair() / instance->process().duty());
}

bool Turns::stalled(Time now) const {
    return now > progressed_ + 5s + 20 * expected_pair();
}

} // namespace halo
