#pragma once

#include "attach/instance.hpp"

namespace halo {

/// An attached instance, with the forked children that have inherited its arena: its heirs. Code that is
/// placed once serves them all, and a new child is born with the gates of its parent. So a child needs no
/// attach of its own, however briefly it lives.
class Family {
public:
    using SharedRoutes = std::shared_ptr<const Routes>;
    static constexpr std::size_t all_heirs = -1;

    explicit Family(const std::shared_ptr<Instance>& head) : head_(head) {}

    /// Null once its process has ended.
    [[nodiscard]] std::shared_ptr<Instance> head() const { return head_.lock(); }
    [[nodiscard]] double cores() const;
    /// Of the head, and then of its heirs, the most recently active first.
    [[nodiscard]] std::vector<pid_t> pids() const;

    /// Makes an instance that has not attached borrow from the head, if it is an heir.
    bool adopt(Instance& instance);

    /// Sets the gates of the head and of its most active heirs. Throws if the head is out of reach.
    void route(SharedRoutes routes, Time now, std::size_t most_heirs = all_heirs);
    /// Sets those of the children that were forked as the gates last changed, and that halod has heard of
    /// since.
    void catch_up(Time now);

private:
    [[nodiscard]] std::vector<const Process*> heirs() const;
    void route_heir(const Instance& head, pid_t heir);

    std::weak_ptr<Instance> head_;
    SharedRoutes routes_;
    Time changed_{};
    bool is_confirmed_ = false; ///< the routes have been set once more, a while after they changed
    bool is_partial_ = false;
    std::map<pid_t, SharedRoutes> of_heirs_;
};

} // namespace halo
