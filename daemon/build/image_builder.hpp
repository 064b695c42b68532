#pragma once

#include "build/versions.hpp"
#include "model/job.hpp"

#include <functional>
#include <span>

namespace halo {

/// The parts of an image that has been built, with the doors last. They last as long as its Versions keep
/// them.
struct BuiltImage {
    std::vector<const Image*> parts;
    std::vector<std::string> names; ///< of the first part, of the first two, and so on

    /// Empty for the original code.
    [[nodiscard]] std::string name() const { return names.empty() ? "" : names.back(); }
};

/// The names of the parts that a plan has so far.
std::vector<std::string> code_of(const ImagePlan& plan);
/// Forgets the parts that `versions` lacks, so that they are compiled again. Returns whether all is there.
bool check_code(ImagePlan& plan, Versions& versions);
/// For a plan that is built.
BuiltImage parts_of(const ImagePlan& plan, const Versions& versions);

/// Hands out the jobs that build a plan, several at a time, and notes their results in the plan.
///
/// A shard that fails is halved until one function is to blame, and only that stays original.
class ImageBuilder {
public:
    /// After so many failures, a shard that fails is given up whole.
    static constexpr unsigned most_failures = 64;

    /// A function that cannot be compiled even by itself.
    struct Culprit {
        std::uint64_t function = 0;
        std::string error;
    };

    /// Both must outlive the object.
    ImageBuilder(ImagePlan& plan, Versions& versions) : plan_(plan), versions_(versions) {}

    [[nodiscard]] bool has_all_shards() const;
    [[nodiscard]] bool wants_job() const;
    /// Fills in the kind and the plan of a job, if one is due. The doors come once all shards are there.
    bool next_job(Job& job);
    /// Throws if the doors have failed twice.
    std::optional<Culprit> finished(const Job& job, JobResult result);
    void cancelled(const Job& job);

private:
    [[nodiscard]] Shard* waiting_shard() const;
    std::optional<Culprit> failed(std::vector<Shard>::iterator shard, const std::string& error);
    std::string keep(Image image);

    ImagePlan& plan_;
    Versions& versions_;
    std::set<std::uint64_t> running_; ///< the first member of each shard that is in a worker; 0 for the doors
    unsigned failures_ = 0;
    bool doors_have_failed_ = false;
};

} // namespace halo
