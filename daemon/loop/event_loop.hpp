#pragma once

#include "base/clock.hpp"
#include "base/owned.hpp"

#include <poll.h>
#include <systemd/sd-event.h>

#include <exception>
#include <functional>
#include <list>
#include <vector>

namespace halo {

/// sd-event, for parts that say after each step what they wait for.
class EventLoop {
public:
    struct Wait {
        Time until = Time::max();
        std::vector<pollfd> descriptors; ///< negative ones are ignored
    };

    /// One part. It is first stepped when the loop starts.
    class Task {
    public:
        Task(EventLoop& loop, std::function<Wait(Time)> step);
        Task(const Task&) = delete;

        /// Also steps it whenever this descriptor is readable.
        void watch(int descriptor) { lasting_.push_back(source_for({.fd = descriptor, .events = POLLIN})); }
        /// Steps it at the loop's next turn.
        void hurry() { wake_at({}); }
        /// Steps it now.
        void run();

    private:
        using Source = Owned<sd_event_source, sd_event_source_disable_unref>;

        Source source_for(pollfd wanted);
        void wake_at(Time time);

        EventLoop& loop_;
        std::function<Wait(Time)> step_;
        Source timer_;
        std::vector<Source> lasting_;
        std::vector<Source> awaited_;
    };

    /// It answers systemd's watchdog, if there is one.
    EventLoop();

    /// The task lives as long as the loop.
    Task& add(std::function<Wait(Time)> step) { return tasks_.emplace_back(*this, std::move(step)); }
    /// The signal must be blocked.
    void on_signal(int number, std::function<void()> handler);
    /// Returns after stop(). What a step or a handler throws ends the loop, and is thrown from here.
    void run();
    void stop();

private:
    /// No exception may pass through sd-event.
    int guarded(const std::function<void()>& work);

    Owned<sd_event, sd_event_unref> events_;
    std::list<Task> tasks_;
    std::list<std::function<int()>> handlers_;
    std::exception_ptr failure_;
};

/// Keeps signals pending for an EventLoop. Threads that start later inherit that.
void block_signals(std::initializer_list<int> numbers);

} // namespace halo
