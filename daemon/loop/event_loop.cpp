#include "loop/event_loop.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>

namespace halo {
namespace {

/// In microseconds. By default, sd-event may delay a timer by a quarter of a second.
constexpr std::uint64_t accuracy = 1;

void must(int result, std::string_view action) {
    if (result < 0)
        throw Error("cannot {}: {}", action, std::strerror(-result));
}

} // namespace

EventLoop::Task::Task(EventLoop& loop, std::function<Wait(Time)> step) : loop_(loop), step_(std::move(step)) {
    sd_event_source* timer = nullptr;
    const auto on_time = [](sd_event_source*, std::uint64_t, void* data) {
        auto* task = static_cast<Task*>(data);
        return task->loop_.guarded([&] { task->run(); });
    };
    must(sd_event_add_time(loop.events_.get(), &timer, CLOCK_MONOTONIC, 0, accuracy, on_time, this),
         "set a timer");
    timer_.reset(timer);
}

EventLoop::Task::Source EventLoop::Task::source_for(pollfd wanted) {
    // A part may close its descriptor at any time, and another part may then get the same number.
    Descriptor copy(check(fcntl(wanted.fd, F_DUPFD_CLOEXEC, 0), "copy a descriptor"));
    const auto on_event = [](sd_event_source*, int, std::uint32_t, void* data) {
        auto* task = static_cast<Task*>(data);
        return task->loop_.guarded([&] { task->run(); });
    };
    sd_event_source* source = nullptr;
    must(sd_event_add_io(loop_.events_.get(), &source, copy.get(), wanted.events, on_event, this),
         "watch a descriptor");
    sd_event_source_set_io_fd_own(source, 1);
    copy.release();
    return Source(source);
}

void EventLoop::Task::wake_at(Time time) {
    const Seconds since_boot =
        std::clamp<Seconds>(time.time_since_epoch(), 0s, Clock::now().time_since_epoch() + 24h);
    must(sd_event_source_set_time(timer_.get(), static_cast<std::uint64_t>(std::ceil(since_boot / 1us))),
         "set a timer");
    must(sd_event_source_set_enabled(timer_.get(), SD_EVENT_ONESHOT), "set a timer");
}

void EventLoop::Task::run() {
    awaited_.clear();
    const Wait wait = step_(Clock::now());
    for (const pollfd wanted : wait.descriptors)
        if (wanted.fd >= 0)
            awaited_.push_back(source_for(wanted));
    wake_at(wait.until);
}

EventLoop::EventLoop() {
    sd_event* events = nullptr;
    must(sd_event_new(&events), "make an event loop");
    events_.reset(events);
    must(sd_event_set_watchdog(events, 1), "answer the watchdog");
}

void EventLoop::on_signal(int number, std::function<void()> handler) {
    auto& kept = handlers_.emplace_back([this, handler = std::move(handler)] { return guarded(handler); });
    const auto on_signal = [](sd_event_source*, const signalfd_siginfo*, void* data) {
        return (*static_cast<std::function<int()>*>(data))();
    };
    must(sd_event_add_signal(events_.get(), nullptr, number, on_signal, &kept), "catch a signal");
}

int EventLoop::guarded(const std::function<void()>& work) {
    try {
        work();
    } catch (...) {
        failure_ = std::current_exception();
        stop();
    }
    return 0;
}

void EventLoop::run() {
    const int result = sd_event_loop(events_.get());
    if (failure_)
        std::rethrow_exception(failure_);
    must(result, "wait for events");
}

void EventLoop::stop() {
    sd_event_exit(events_.get(), 0);
}

void block_signals(std::initializer_list<int> numbers) {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : numbers)
        sigaddset(&set, number);
    check(sigprocmask(SIG_BLOCK, &set, nullptr), "block signals");
}

} // namespace halo
