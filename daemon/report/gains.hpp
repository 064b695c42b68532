#pragma once

#include "base/clock.hpp"
#include "base/container.hpp"
#include "model/status.hpp"

namespace halo {

/// What one section, or one hot set, adds to its program's gain. Savings are shares of the program's CPU
/// time.
struct Contribution {
    double saving = 0;
    std::optional<double> margin = 0; ///< of that; nothing if its winner has yet to be checked
    double likely_saving = 0;         ///< if it is at work, and has no winner yet
    Seconds to_spend{};               ///< until then
    Seconds spent{};
    Seconds saved{};
    double share = 0; ///< of the program's time that it covers
    std::string activity;
    bool is_at_work = false;
};

/// Adds up the contributions of all modules of each executable, user and realm.
class Gains {
public:
    struct Module {
        std::string key; ///< a digest
        uid_t uid = 0;
        std::string exe;
        double cores = 0; ///< that its processes use
        std::optional<Container> container;
    };

    void add(const Module& module, const Contribution& part);
    /// `status` says how fast Halo can work, and what holds it up.
    [[nodiscard]] std::vector<ProgramGain> list(const Status& status) const;

private:
    struct Sum {
        Module first;
        double cores = 0;
        Contribution all;
    };

    std::map<std::tuple<std::string, uid_t, std::string>, Sum> sums_;
};

} // namespace halo
