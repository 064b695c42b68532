#pragma once

#include "model/note.hpp"
#include "model/status.hpp"

namespace halo {

/// A finished trial.
struct TrialRecord {
    double time = 0;     ///< in seconds since the epoch
    TrialStatus race;    ///< the store knows it by this name
    std::string outcome; ///< for the challenger: "won", "lost" or "tied"
    double low = 1;      ///< with `high`, a 90% interval for its ratio
    double high = 1;
    double speedup = 1; ///< of the section, afterwards
};

/// What one knob of a winner is worth.
struct Effect {
    std::string knob;
    int value = 0;   ///< in the winner
    int instead = 0; ///< in the version without it
    /// "waiting"; "same", if the code is the same without it; "failed", if that did not compile; "measured".
    std::string state = "waiting";
    double gain = 1; ///< the winner's speed over that version's
    double low = 1;  ///< with `high`, a 90% interval for `gain`
    double high = 1;
};

/// All that `haloctl show` says of a section.
struct SectionStory {
    SectionStatus section;
    std::optional<double> low; ///< with `high`, a 90% interval for the winner's speed-up
    std::optional<double> high;
    std::vector<TrialRecord> trials; ///< the oldest first; there may have been more
    std::vector<Note> notes;         ///< of the winner; without one, only the functions, by their symbols
    std::vector<Effect> effects;     ///< empty until the owner or root has asked about a converged winner
    bool withheld = false;           ///< the bus has left out the sampled values
    bool is_guests =
        false; ///< its user does not own its container, and so may not be whoever has that ID here
};

} // namespace halo
