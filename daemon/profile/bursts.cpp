#include "profile/bursts.hpp"

namespace halo {
namespace {

constexpr Seconds shortest_burst = 8ms;
constexpr Seconds shortest_in_server = 6ms; // a shorter one goes to page faults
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
    const Process& process = head.process();
    Allowance& allowance = process.allowances->slowdown;
    volatile abi::Pool& pool = head.arena().pool();
    if (began_) {
        pool.running = 0;
        const Seconds length = now - *std::exchange(began_, std::nullopt);
        allowance.charge(now, lost_share * length.count());
        process.was_delayed(now, length * process.duty());
        due_ = now + length;
        family.route(rest_, now);
        return lost_share * length * std::min<double>(family.cores(), 1 + most_heirs);
    }
    const Seconds affordable(allowance.available(now) / lost_share);
    // A small allowance never holds a whole burst, and pays for one afterwards.
    const Seconds delay(process.allowances->delay.available(now));
    if (affordable < std::min(shortest_burst, Seconds(allowance.whole() / 20)) ||
        (process.is_server &&
         delay < std::min(shortest_in_server, Seconds(process.allowances->delay.whole() / 20)))) {
        due_ = now + 100ms;
        return std::nullopt;
    }
    Seconds length = std::clamp(affordable, shortest_burst, longest_burst);
    if (process.is_server)
        length = std::clamp(delay, shortest_in_server, length);
    head.check_users();
    pool.credits = static_cast<std::int64_t>(calls_in_a_second * length.count());
    pool.running = 1;
    began_ = now;
    due_ = now + length;
    family.route(counting_, now, most_heirs);
    return std::nullopt;
}

} // namespace halo
