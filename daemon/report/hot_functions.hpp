#pragma once

#include "elf/catalog.hpp"
#include "model/shard.hpp"
#include "profile/pooled_profile.hpp"

namespace halo {

/// Notes that name the functions of an image which do most work, by their symbols.
std::vector<Note> hottest_in(const ImagePlan& plan, const PooledProfile& profile, const Catalog& catalog);

} // namespace halo
