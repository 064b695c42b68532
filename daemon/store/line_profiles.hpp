#pragma once

#include "store/store.hpp"

#include <utility>

namespace halo {

/// The counts by line of one section or hot set.
struct LineProfile {
    SectionKey key;
    std::string file;  ///< the digest of the name of its executable or library
    std::string build; ///< the digest of that file's content
    std::string text;  ///< for clang's -fprofile-sample-use; several may be joined
};

/// Whether the text has whole lines and only plain characters.
bool is_line_profile(std::string_view text);

/// The profiles for the next build that the store holds.
class LineProfiles {
public:
    explicit LineProfiles(Store& store) : store_(store) {}

    /// Replaces the section's earlier one. It is of the executable or library that has this `path`, and whose
    /// `content` has this digest. Text that is no profile is dropped.
    void keep(const SectionKey& key, const std::filesystem::path& path, std::string_view content,
              std::string_view text);

    std::optional<LineProfile> at(const SectionKey& key);
    std::vector<SectionKey> keys();
    /// Of those that were kept since the last call.
    std::vector<SectionKey> take_fresh() { return std::exchange(fresh_, {}); }

    /// Those of a program and its libraries, each from the build that was profiled last, over all users and
    /// containers.
    std::vector<LineProfile> latest(const std::string& exe);
    /// The same as one text. Throws, with the remedy, if there are none.
    std::string joined(const std::string& exe);

private:
    Store& store_;
    std::vector<SectionKey> fresh_;
};

} // namespace halo
