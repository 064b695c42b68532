#pragma once

#include "base/clock.hpp"

#include <functional>
#include <memory>
#include <vector>

namespace halo {

/// The requests to attach that stand. A thread that knocks cannot wake halod, and waits only milliseconds, so
/// these are polled apart from all other work.
class Knocks {
public:
    /// Answers a knock, if there is one. Returns whether to go on listening.
    using Listener = std::function<bool()>;

    [[nodiscard]] bool has_room() const;
    /// Listens for as long as the caller keeps the result.
    [[nodiscard]] std::shared_ptr<Listener> add(Listener listener);
    /// Polls as often as after add().
    void hurry() { due_ = added_ = Clock::now(); }
    /// Returns when more is due.
    Time step(Time now);

private:
    std::vector<std::weak_ptr<Listener>> listeners_;
    Time added_{};
    Time due_{};
};

} // namespace halo
