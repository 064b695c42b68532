#pragma once

#include "store/store.hpp"

namespace halo {

/// Keeps the counts by line of one section or hot set, in place of its earlier ones. They are of the
/// executable or library that has this `path`, and whose `content` has this digest. Text that is empty, or
/// not plain, is dropped.
void keep_line_profile(Store& store, const SectionKey& key, const std::filesystem::path& path,
                       std::string_view content, std::string_view text);

/// Those of a program and its libraries, each from the build that was profiled last, over all users and
/// containers. Throws, with the remedy, if there are none.
std::string pooled_line_profile(Store& store, const std::string& exe);

} // namespace halo
