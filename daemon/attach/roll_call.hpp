#pragma once

#include "sample/unwinder.hpp"

#include <map>
#include <span>

namespace halo {

/// Finds out where each thread of a process is, without stopping any.
///
/// A thread answers once it is in a system call, or has been sampled twice. So it is not stuck between a gate
/// and the code that this led to.
class RollCall {
public:
    /// `found` is told each address at which a thread is seen.
    RollCall(pid_t process, std::function<void(std::uint64_t)> found);

    void sampled(const Sample& sample);
    /// Whether all that were there at the start have answered or ended.
    bool is_complete();
    /// The stack pointer of each thread that has answered.
    [[nodiscard]] const std::map<pid_t, std::uint64_t>& stacks() const { return stacks_; }

private:
    /// Returns whether the thread has answered or ended.
    bool ask_kernel(pid_t thread);

    pid_t process_;
    std::function<void(std::uint64_t)> found_;
    std::map<pid_t, unsigned> missing_; ///< with the count of their samples
    std::map<pid_t, std::uint64_t> stacks_;
};

} // namespace halo
