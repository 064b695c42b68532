#include "profile/bursts.hpp"

namespace halo {
namespace {

constexpr Seconds shortest_burst = 8ms;
constexpr Seconds longest_burst = 40ms;
/// Of its time, what instrumented code is taken to waste.
constexpr double lost_share = 0.75;
/// No program calls more often, so credits end a burst only if halod does not.
constexpr double calls_in_a_second = 50e6;

} // namespace

std::optional<Seconds> Bursts::step(Family& family, Time now) {
    if (now < due_)
        return std::nullopt;
    Instance& head = *family.head();
    Allowance& allowance = *head.process().allowance;
    volatile abi::Pool& pool = head.arena().pool();
    if (began_) {
        pool.running = 0;
        const Seconds length = now - *std::exchange(began_, std::nullopt);
        allowance.charge(now, lost_share * length.count());
        due_ = now + length;
        family.route(rest_, now);
        return lost_share * length * std::min<double>(family.cores(), 1 + most_heirs);
    }
    const Seconds affordable(allowance.available(now) / lost_share);
    // A small allowance never holds a whole burst, and pays for one afterwards.
    if (affordable < std::min(shortest_burst, Seconds(allowance.whole() / 20))) {
        due_ = now + 100ms;
        return std::nullopt;
    }
    const Seconds length = std::clamp(affordable, shortest_burst, longest_burst);
    head.check_users();
    pool.credits = static_cast<std::int64_t>(calls_in_a_second * length.count());
    pool.running = 1;
    began_ = now;
    due_ = now + length;
    family.route(counting_, now, most_heirs);
    return std::nullopt;
}

} // namespace halo
