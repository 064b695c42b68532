#include "attach/knocks.hpp"

#include "shim/abi/runtime.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr std::size_t most_listeners = 32;
/// A busy process knocks at once.
constexpr Seconds first_interval = 200us;
constexpr Seconds longest_interval = std::chrono::nanoseconds(abi::knock_ns) / 2;

} // namespace

bool Knocks::has_room() const {
    return listeners_.size() < most_listeners;
}

std::shared_ptr<Knocks::Listener> Knocks::add(Listener listener) {
    auto kept = std::make_shared<Listener>(std::move(listener));
    listeners_.push_back(kept);
    hurry();
    return kept;
}

Time Knocks::step(Time now) {
    if (now >= due_) {
        std::erase_if(listeners_, [](const auto& each) { return each.expired() || !(*each.lock())(); });
        due_ = listeners_.empty() ? Time::max()
                                  : now + std::clamp(now - added_, first_interval, longest_interval);
    }
    return due_;
}

} // namespace halo
