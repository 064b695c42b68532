#include "attach/renewal.hpp"

#include "base/log.hpp"
#include "target/layout.hpp"

namespace halo {
namespace {

/// A thread that is stopped never answers, and a very large process takes too long.
constexpr Seconds patience = 10min;
/// The pause between tries doubles, until the room has lasted for some time.
constexpr Seconds shortest_pause = 250ms;
constexpr Seconds longest_pause = 6h;
constexpr Seconds lasting = 10min;
/// A smaller share of the room is not worth attaching for.
constexpr unsigned least_share = 6;

} // namespace

void Renewal::sampled(const Sample& sample, std::span<const std::uint64_t> stack) {
    if (check_)
        check_->sampled(sample, stack);
}

void Renewal::conclude() {
    for (const EarlierArena& arena : check_->vacant()) {
        process_.vacated.insert(arena.token);
        std::erase_if(process_.given_code, [&](const auto& given) {
            return given->sharers.empty() && arena.code.contains(given->span().start);
        });
    }
    const Room room = catalog_.room().moved_by(bias_);
    const Layout next = lay_out(room, AddressSpace::read(process_.pid), memory_, process_.vacated);
    is_due_ = next.ring.end - next.arena.start >= room.bytes.size() / least_share;
    log::debug("process {} has left {} arenas, and the next would have {} KiB", process_.pid,
               check_->vacant().size(), next.arena.size() >> 10);
    if (is_due_)
        process_.next_look = {};
}

bool Renewal::step(Time now) {
    if (!check_ && (!is_needed_ || is_due_ || now < process_.next_renewal))
        return false;
    try {
        if (!check_) {
            began_ = now;
            check_.emplace(process_.pid, *process_.image, memory_, catalog_, bias_);
        }
        if (check_->step(now))
            conclude();
        else if (now < began_ + patience)
            return true;
    } catch (const Error& error) {
        log::debug("process {} wins no room back: {}", process_.pid, error.what());
    }
    check_.reset();
    is_needed_ = false;
    process_.renewal_pause = began_ > process_.next_renewal + lasting
                                 ? shortest_pause
                                 : std::clamp(2 * process_.renewal_pause, shortest_pause, longest_pause);
    process_.next_renewal = now + process_.renewal_pause;
    return false;
}

} // namespace halo
