#pragma once

#include "fleet/line.hpp"

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

namespace halo::fleet {

/// Runs tasks that wait for the fleet, one after another, on a thread and a connection of their own. Neither
/// exists before the first task, and the connection ends when there has been none for a while.
class Courier {
public:
    explicit Courier(Relay relay) : line_(std::move(relay), stop_, cpu_seconds_) {}
    Courier(const Courier&) = delete;
    ~Courier();

    void configure(const FleetSettings& settings) { settings_ = settings; }
    [[nodiscard]] const FleetSettings& settings() const { return settings_; }
    [[nodiscard]] bool has_fleet() const { return !settings_.url.empty(); }

    /// The task takes a Line. It must own all else that it uses, since it may outlast its sender.
    template <typename Task>
    auto send(Task task) {
        using Outcome = std::invoke_result_t<Task, Line&>;
        auto shared = std::make_shared<std::packaged_task<Outcome(Line&)>>(std::move(task));
        auto outcome = shared->get_future();
        enqueue([shared](Line& line) { (*shared)(line); });
        return outcome;
    }

    /// See Fleet::cpu_time().
    [[nodiscard]] Seconds cpu_time() const { return Seconds(cpu_seconds_); }

private:
    void enqueue(std::function<void(Line&)> task);
    void serve();

    FleetSettings settings_;
    std::atomic<bool> stop_ = false;
    std::atomic<double> cpu_seconds_ = 0;
    Line line_; ///< only the thread uses it
    std::mutex mutex_;
    std::condition_variable news_;
    std::deque<std::pair<FleetSettings, std::function<void(Line&)>>> tasks_;
    std::thread thread_;
};

/// Whether the task has been sent, and has ended.
template <typename Outcome>
bool is_back(const std::future<Outcome>& task) {
    return task.valid() && task.wait_for(0s) == std::future_status::ready;
}

} // namespace halo::fleet
