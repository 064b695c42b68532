#pragma once

#include "sample/sample.hpp"

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

namespace halo {

struct Exec {
    pid_t pid = 0;
    std::string name; ///< as Sampler::name_of() gives it
};

/// A new process; threads are not reported.
struct Fork {
    pid_t parent = 0;
    pid_t child = 0;
};

/// The end of a process's last thread.
struct Exit {
    pid_t pid = 0;
    Seconds age{};
    int status = 0;                  ///< as wait() gives it
    int fault = 0;                   ///< the signal of its last fault or abort, which it may have survived
    std::uint64_t fault_address = 0; ///< of the instruction
};

using SamplerEvent = std::variant<Sample, Exec, Fork, Exit>;

/// Samples every CPU and follows the lives of processes. PIDs are those of the caller's PID namespace;
/// processes that have none there are never reported.
class Sampler {
public:
    /// With an `ancestor`, reports only that process and the descendants born after this call, orphans
    /// included. Throws if the machine does not allow sampling.
    static Sampler start(std::optional<pid_t> ancestor);

    Sampler(Sampler&&) noexcept;
    Sampler& operator=(Sampler&&) noexcept;
    ~Sampler();

    /// Becomes readable at an urgent exec, and at the exit of a process that has had a fault. Other events
    /// wait for the caller's timer.
    [[nodiscard]] int descriptor() const;
    /// Delivers the waiting events in the order in which they happened. The handler may call watch() and
    /// set_frequency(); if it throws, the events after that one stay for the next call.
    void drain(const std::function<void(const SamplerEvent&)>& handler);

    /// Samples per second on each CPU, from 1 to 10000.
    void set_frequency(unsigned hertz);
    /// Whether a process's samples carry its stack. An exec ends the watch, and children do not inherit it.
    /// With `brood`, the samples that name it as their forebear carry theirs too.
    void watch(pid_t pid, bool watched, bool brood = false);
    /// Whether the execs of a program are urgent. Only the start of the file's name is compared.
    void expect(const std::string& name, bool urgent);
    static std::string name_of(const std::filesystem::path& exe);

    /// How many samples have been taken since the start, also of processes that are not reported.
    [[nodiscard]] std::uint64_t samples() const;
    /// How many events found no room since the start.
    [[nodiscard]] std::uint64_t lost() const;

private:
    struct State;
    explicit Sampler(std::unique_ptr<State> state);

    std::unique_ptr<State> state_;
};

} // namespace halo
