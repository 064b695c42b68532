#pragma once

#include "admit/process.hpp"
#include "attach/vacancy.hpp"

namespace halo {

/// Wins room back for one module of a process, once that has run out.
///
/// An arena is given up whole. The process attaches anew in the quarter of the room that is closed to
/// experiments, and gets its winners there. Once it has left the full arena, it attaches again in its place.
/// Each arena is a new file, so the children of earlier forks keep theirs.
class Renewal {
public:
    /// The references must outlive it.
    Renewal(Process& process, const ModuleMemory& memory, const Catalog& catalog, std::uint64_t bias)
        : process_(process), memory_(memory), catalog_(catalog), bias_(bias) {}

    void ran_out() { is_needed_ = true; }
    void sampled(const Sample& sample, std::span<const std::uint64_t> stack);
    /// Returns whether it needs another step within milliseconds.
    bool step(Time now);
    /// Whether the process should attach anew.
    [[nodiscard]] bool is_due() const { return is_due_; }

private:
    void conclude();

    Process& process_;
    const ModuleMemory& memory_;
    const Catalog& catalog_;
    std::uint64_t bias_;
    std::optional<VacancyCheck> check_;
    Time began_{};
    bool is_needed_ = false;
    bool is_due_ = false;
};

} // namespace halo
