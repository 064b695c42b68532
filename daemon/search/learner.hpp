#pragma once

#include "model/job.hpp"
#include "search/tuner.hpp"
#include "store/store.hpp"

namespace halo {

/// What is known beyond any one section: the shipped prior, this machine's precedents, and the fleet.
class Knowledge {
public:
    /// `fleet` may be null. Both must outlive the object.
    Knowledge(Store& store, Fleet* fleet) : store_(store), fleet_(fleet) {}

    [[nodiscard]] Store& precedents() const { return store_; }
    [[nodiscard]] Fleet* fleet() const { return fleet_; }
    /// Reads the shipped prior when it is first needed.
    Advisor& advisor();

private:
    Store& store_;
    Fleet* fleet_;
    std::optional<Advisor> advisor_;
};

/// What stands for a section on all hosts; see Fleet. `content` is the digest of its file.
std::string subject_of(const std::string& content, std::uint64_t root, const TuneSettings& settings);

/// One section's exchange with that knowledge.
class Learner {
public:
    /// How others know the section.
    struct Names {
        SectionKey key;
        std::string exe;
        std::string content; ///< the digest of its file
        std::string title;   ///< outlasts a release of the program
    };

    /// It uses only those of the settings that are part of the section's key.
    Learner(Knowledge& knowledge, Names names, TuneSettings settings);

    /// Takes the worker's traits and the hardware's `counted` features into `facts`, with what they promise.
    /// A complete profile also gets openings.
    void prepare(SectionFacts& facts, Traits traits, const std::map<std::string, double>& counted) const;
    /// Shows the fleet that this host is searching, and returns what the others have found. Nothing if the
    /// search takes no advice.
    std::optional<Advice> consult();
    /// Tells the store and the fleet what the search has found.
    void share(const SectionFacts& facts, const History& history);

private:
    Knowledge& knowledge_;
    Names names_;
    TuneSettings settings_;
    std::string subject_; ///< see Fleet
    std::map<Configuration, double> reported_;
};

} // namespace halo
