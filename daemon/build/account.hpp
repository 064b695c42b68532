#pragma once

#include "base/clock.hpp"

namespace halo {

/// What more work on a section, or on a hot set, is likely to cost and to bring.
struct Outlook {
    Seconds payback{}; ///< of its policy; 0 if no account is kept
    double priority = 1;
    double cores = 0;      ///< that its program has used of late
    Seconds age{};         ///< of that program
    double share = 1;      ///< of the program's time
    double speedup = 1;    ///< of its winner
    double first_gain = 0; ///< the share of its time that tuning such code usually saves
    double next_gain = 0;  ///< and that this work is likely to
    Seconds cost{};
};

/// The CPU seconds that Halo has spent and saved on one section or hot set, over all restarts.
struct Account {
    double used = 0; ///< by its program
    double spent = 0;
    double saved = 0;

    /// Whether the work is likely to save more than it costs, while the program lives.
    [[nodiscard]] bool is_worthwhile(const Outlook& outlook) const;
    /// Whether all spending so far and the work's cost stay within a stake, and within a part of the savings.
    /// So spending stops where nothing wins, and goes on only as the program grows old.
    [[nodiscard]] bool has_credit(const Outlook& outlook) const;
};

} // namespace halo
