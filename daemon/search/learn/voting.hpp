#pragma once

#include "search/learn/prior.hpp"
#include "search/learn/trees.hpp"

namespace halo {

/// The indices of the prior's configurations that use Polly alone, and of the one that they add it to.
std::vector<std::size_t> polyhedral_settings(const Prior& prior);

/// Ruvinskiy's pairwise voting. Each voter is one decision tree, which tells from its features and two
/// polyhedral settings which of the two is faster.
class Electorate {
public:
    /// Fits the prior's voters to its programs.
    explicit Electorate(const Prior& prior);

    /// The polyhedral settings by the number of pairs that they win, as indices into the prior's
    /// configurations.
    [[nodiscard]] std::vector<std::size_t> rank(const Traits& traits) const;

private:
    /// A row for each ordered pair of settings.
    void add_pairs(std::vector<float>& cells, const Prior::Voter& voter, const Traits& traits) const;

    std::vector<std::size_t> settings_;
    std::vector<std::vector<float>> attributes_; ///< of each setting
    std::vector<std::pair<Prior::Voter, Trees>> voters_;
};

/// Of all single features and pairs, the 20 that choose best for families which they were not fitted to. It
/// takes seconds.
std::vector<Prior::Voter> select_voters(const Prior& prior);

/// The speed of a polyhedral setting on a program, as a share of the best one's.
double share_of_best(const Prior& prior, const Prior::Program& program, std::size_t setting);

} // namespace halo
