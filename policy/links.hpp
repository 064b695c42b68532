#pragma once

#include <sys/types.h>

#include <filesystem>
#include <set>
#include <string>

namespace halo {

/// A glob of paths, with the links resolved that lie before its first wildcard.
struct ResolvedGlob {
    std::string glob;
    std::set<uid_t> owners; ///< of those links, but for root

    auto operator<=>(const ResolvedGlob&) const = default;
};

/// Resolves as a process with this root directory would. What does not exist stays as it is written.
ResolvedGlob resolve_links(const std::string& glob, const std::filesystem::path& root);

} // namespace halo
