#pragma once

#include "profile/sample.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <variant>

namespace halo {

struct Exec {
    pid_t pid = 0;
};

/// A new process; threads are not reported.
struct Fork {
    pid_t parent = 0;
    pid_t child = 0;
};

/// The end of a process's last thread.
struct Exit {
    pid_t pid = 0;
};

using SamplerEvent = std::variant<Sample, Exec, Fork, Exit>;

/// Samples every CPU and follows the lives of processes. PIDs are those of the caller's PID namespace;
/// processes that have none there are never reported.
class Sampler {
public:
    static constexpr unsigned initial_frequency = 19;

    /// With an `ancestor`, reports only that process and the descendants born after this call, orphans
    /// included. Throws if the machine does not allow sampling.
    static Sampler start(std::optional<pid_t> ancestor);

    Sampler(Sampler&&) noexcept;
    Sampler& operator=(Sampler&&) noexcept;
    ~Sampler();

    /// Becomes readable at an exec. Other events wait for the caller's timer.
    [[nodiscard]] int descriptor() const;
    /// Delivers the waiting events in the order in which they happened. The handler may call watch() and
    /// set_frequency(); if it throws, the events after that one stay for the next call.
    void drain(const std::function<void(const SamplerEvent&)>& handler);

    /// Samples per second on each CPU, from 1 to 10000.
    void set_frequency(unsigned hertz);
    /// Whether a process's samples carry its stack. An exec ends the watch, and children do not inherit it.
    void watch(pid_t pid, bool watched);
    /// How many events found no room since the start.
    [[nodiscard]] std::uint64_t lost() const;

private:
    struct State;
    explicit Sampler(std::unique_ptr<State> state);

    std::unique_ptr<State> state_;
};

} // namespace halo
