#pragma once

#include <array>
#include <string>

namespace halo {

/// A comparison of two versions in live processes. A version is named by the hash of its code, and the empty
/// name is the original code.
struct Trial {
    std::string champion;   ///< the version that is in
    std::string challenger; ///< in an audit, the original
    bool audit = false;     ///< it is to measure the ratio, and not just to tell which is faster

    bool operator==(const Trial&) const = default;
};

/// The CPU seconds of two adjacent blocks of equally many calls, one under each of two versions.
struct BlockPair {
    std::array<double, 2> seconds{};
    unsigned first_arm = 0; ///< the one whose block came first
};

/// For the challenger.
enum class Outcome { Won, Lost, Tie };

struct Verdict {
    Outcome outcome = Outcome::Tie;
    double ratio = 1; ///< the champion's total time over the challenger's: above 1, the challenger is faster
    double low = 1;   ///< with `high`, a 90% interval for `ratio`
    double high = 1;
    unsigned pairs = 0;
    double seconds = 0; ///< measured, in both versions
};

} // namespace halo
