#pragma once

#include "base/clock.hpp"
#include "base/descriptor.hpp"

namespace halo {

/// Progress on standard error: a bar that stays below the daemon's log, or else a plain line now and then.
class Progress {
public:
    explicit Progress(bool has_bar);
    Progress(const Progress&) = delete;
    ~Progress() { clear(); }

    /// Where the daemon is to log.
    [[nodiscard]] int log_descriptor() const;
    /// `share` is from 0 to 1, and the bar never shrinks. `text` is ASCII.
    void show(double share, const std::string& text, Time now);
    /// Removes the bar, so that something else can be said.
    void clear();

private:
    Descriptor log_reader_;
    Descriptor log_writer_;
    bool is_drawn_ = false;
    double share_ = 0;
    Time next_line_{};
};

} // namespace halo
