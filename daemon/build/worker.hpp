#pragma once

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "model/job.hpp"

#include <span>
#include <sys/types.h>

namespace halo {

struct WorkerLimits {
    Seconds cpu{};
    std::uint64_t memory = 0;
};

/// One job in an unprivileged process of its own, which contains LLVM's crashes, its global options, and
/// whatever a hostile file could make it do. Killed when this object ends.
class Worker {
public:
    static constexpr char program_name[] = "halo-worker";
    static constexpr int program_descriptor = 3;
    static constexpr int harness_descriptor = 4; ///< the further ones follow
    static constexpr std::size_t max_message_size = std::size_t{32} << 20;

    /// The `further` files are the libraries. A companion follows the program or the library that has one.
    Worker(const Job& job, const Descriptor& program, WorkerLimits limits, std::span<const int> further = {});
    Worker(const Worker&) = delete;
    ~Worker();

    /// Of the files that make all workers of this process what they are.
    static std::string build_digest();
    /// Of their source and their LLVM. Workers that agree in this make the same code on any host.
    static std::string source_digest();

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Becomes readable when the process has ended.
    [[nodiscard]] int descriptor() const { return process_.get(); }
    /// Nothing while it runs. A crash, a hang or a broken limit is a result with an error. Call until it
    /// answers.
    std::optional<JobResult> result(Time now);

    /// Whether its result says that it failed by itself, and not at a limit.
    [[nodiscard]] bool has_crashed() const { return has_crashed_; }
    [[nodiscard]] Seconds cpu_time() const;
    /// Stops or continues the process.
    void hold(bool held);

private:
    pid_t pid_ = 0; ///< until it is reaped
    Descriptor process_;
    Descriptor output_;
    WorkerLimits limits_;
    Seconds final_cpu_time_{};
    Seconds seen_cpu_time_{};
    std::optional<Time> progressed_; ///< when that last grew
    bool held_ = false;
    bool has_crashed_ = false;
};

} // namespace halo
