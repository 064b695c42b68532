#pragma once

#include "model/shard.hpp"
#include "profile/pooled_profile.hpp"

#include <functional>

namespace halo {

/// What a plan needs to know of the program's file, by the entry of a function.
struct FileFacts {
    std::function<bool(std::uint64_t)> has_gate;
    std::function<bool(std::uint64_t)> is_loop;
    std::function<std::uint64_t(std::uint64_t)> bytes;
};

/// The shards of the instrumented image. `members` are in order of address, so a shard reads few files.
ImagePlan plan_counting(std::span<const ShardFunction> members, const FileFacts& file);

/// Adds shards for the functions that were called but not counted, if that happened often. Those are small
/// ones that only pointers lead to. Returns whether it has added any.
bool extend_counting(ImagePlan& plan, const PooledProfile& profile, const FileFacts& file);

/// Adds its doors, once its shards have said what they hold. `profile` has no counts yet.
void plan_counting_doors(ImagePlan& plan, const PooledProfile& profile, const FileFacts& file);

/// The optimised image, from what the instrumented one has counted. Without `floats`, it leaves out all that
/// computes with them.
ImagePlan plan_image(const ImagePlan& counting, const PooledProfile& profile, const FileFacts& file,
                     bool floats);

} // namespace halo
