#pragma once

#include "deploy/sites.hpp"
#include "profile/bursts.hpp"
#include "profile/pooled_profile.hpp"
#include "race/alternation.hpp"
#include "select/census.hpp"

#include <variant>

namespace halo {

/// Borrows one family for a hot set's census, counts, trial or check. What it learns goes into an object of
/// the caller's, so the next experiment can go on where this one ends. Any method may throw.
class ImageExperiment {
public:
    struct Progress {
        Seconds lost{};                          ///< of the family's CPU time
        std::optional<Alternation::Ended> turns; ///< if a pair of them has ended
    };

    /// The references must outlive the object, and so must the image's parts.
    ImageExperiment(std::shared_ptr<Sites::Site> site, Census& census, Time now);
    ImageExperiment(std::shared_ptr<Sites::Site> site, PooledProfile& profile, BuiltImage image,
                    const ClaimedGates& gates);
    /// For a trial, or for a check of the image that is in.
    ImageExperiment(std::shared_ptr<Sites::Site> site, Alternation::Tempo& tempo, const BuiltImage& image,
                    const ClaimedGates& gates);
    ImageExperiment(const ImageExperiment&) = delete;
    /// Gives the family back, with its gates as they were.
    ~ImageExperiment();

    [[nodiscard]] Family& family() const { return site_->family; }
    [[nodiscard]] AddressRange code() const { return code_; }
    /// Whether some code has computed with floats in another mode than the default.
    [[nodiscard]] bool met_other_mode() const { return met_other_mode_; }

    /// `speeds` are for a trial or a check.
    Progress step(Time now, Alternation::Speeds speeds);
    /// After a pair of turns, leaves the winner in for a while.
    void rest(Time now, Seconds length) {
        std::get<Alternation>(*purpose_).rest(family(), now, now + length);
    }
    /// Whether nothing would be lost if it ended now.
    [[nodiscard]] bool is_at_a_break() const;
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

    static Progress advance(Probing& probing);
    Progress advance(Counting& counting, Time now);

    std::shared_ptr<Sites::Site> site_;
    std::optional<std::variant<Probing, Counting, Alternation>> purpose_;
    AddressRange code_;
    bool met_other_mode_ = false;
};

} // namespace halo
