#pragma once

#include "base/clock.hpp"
#include "model/status.hpp"

#include <utility>

namespace halo {

/// In seconds, by the calendar's clock.
inline double since_epoch(Time time) {
    return (std::chrono::system_clock::now().time_since_epoch() + (time - Clock::now())) / 1s;
}

/// What has happened in all sections together: the time saved and lost, and the changes of code.
class Events {
public:
    void note_saving(Seconds time) { saved_ += time; }
    void note_loss(Seconds time) { lost_ += time; }
    /// A change that only repeats the last one is dropped.
    void note(Change change) {
        if (changes_.empty() || changes_.back().kind != change.kind ||
            changes_.back().section != change.section)
            changes_.push_back(std::move(change));
    }

    /// By winners.
    [[nodiscard]] Seconds saved() const { return saved_; }
    /// By programs, in experiments.
    [[nodiscard]] Seconds lost() const { return lost_; }
    [[nodiscard]] bool has_changes() const { return !changes_.empty(); }
    std::vector<Change> take_changes() { return std::exchange(changes_, {}); }

private:
    Seconds saved_{};
    Seconds lost_{};
    std::vector<Change> changes_;
};

} // namespace halo
