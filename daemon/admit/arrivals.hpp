#pragma once

#include "sample/sampler.hpp"

#include <map>

namespace halo {

/// Has the kernel report the execs of programs that halod knows, so that they start on their winners.
///
/// Attaching takes a process a millisecond or so. A program whose runs are too brief to earn that back is not
/// hurried to.
class Arrivals {
public:
    static constexpr Seconds brief_run = 50ms;

    explicit Arrivals(Sampler& sampler) : sampler_(sampler) {}

    void expect(const std::string& exe);
    /// `name` is from an Exec.
    [[nodiscard]] bool is_brief(const std::string& name) const;
    void ended(const std::string& name, Seconds age);

private:
    Sampler& sampler_;
    std::map<std::string, unsigned> brief_runs_; ///< in a row, for the names whose last run was one
};

} // namespace halo
