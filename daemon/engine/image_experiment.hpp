#pragma once

#include "deploy/sites.hpp"
#include "profile/bursts.hpp"
#include "profile/pooled_profile.hpp"
#include "race/alternation.hpp"
#include "race/image_trial.hpp"
#include "select/census.hpp"

#include <variant>

namespace halo {

/// Borrows one family for a hot set's census, counts or trial. What it learns goes into an object of the
/// caller's, so the next experiment can go on where this one ends. Any method may throw.
class ImageExperiment {
public:
    struct Progress {
        Seconds lost{}; ///< of the family's CPU time
        std::optional<Verdict> verdict;
    };

    /// The references must outlive the object, and so must the image's parts.
    ImageExperiment(std::shared_ptr<Sites::Site> site, Census& census, Time now);
    ImageExperiment(std::shared_ptr<Sites::Site> site, PooledProfile& profile, BuiltImage image,
                    const ClaimedGates& gates);
    ImageExperiment(std::shared_ptr<Sites::Site> site, ImageTrial& trial, const BuiltImage& image,
                    const ClaimedGates& gates);
    ImageExperiment(const ImageExperiment&) = delete;
    /// Gives the family back, with its gates as they were.
    ~ImageExperiment();

    [[nodiscard]] Family& family() const { return site_->family; }
    [[nodiscard]] AddressRange code() const { return code_; }
    /// Whether some code has computed with floats in another mode than the default.
    [[nodiscard]] bool met_other_mode() const { return met_other_mode_; }

    Progress step(Time now);
    /// When a turn or a burst must begin or end.
    [[nodiscard]] Time due() const;

private:
    struct Probing {
        Census& census;
        std::span<char> counters;
    };
    struct Counting {
        PooledProfile& profile;
        BuiltImage image;
        PlacedImage placed;
        Bursts bursts;
    };
    struct Racing {
        ImageTrial& trial;
        Alternation alternation;
    };

    Progress advance(Probing& probing, Time now);
    Progress advance(Counting& counting, Time now);
    Progress advance(Racing& racing, Time now);

    std::shared_ptr<Sites::Site> site_;
    std::optional<std::variant<Probing, Counting, Racing>> purpose_;
    AddressRange code_;
    bool met_other_mode_ = false;
};

} // namespace halo
