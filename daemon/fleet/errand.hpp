#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Profiles, jobs and their files are too large for one packet, and are not text. halod moves them by
/// errands, each of which has the relay run one fixed statement.
///
/// A parcel is stored in parts, and named by a shelf, a label on that shelf, and the digest of its content.
namespace halo::fleet {

/// Strings of any bytes.
using Words = std::vector<std::string>;

/// Each takes the words before the arrow, and gives those after it. A life is like "60 s".
enum class Errand : std::uint8_t {
    PutPart,  ///< shelf, label, digest, life, part, parts, content
    GetPart,  ///< shelf, label, digest, part -> parts, content; nothing if it is missing
    Renew,    ///< shelf, label, digest, life -> "whole", or nothing
    List,     ///< shelf -> the label and the digest of each whole parcel, the latest first
    Drop,     ///< shelf, label
    Takers,   ///< build, keys -> "some" if a compile host is there, or nothing
    Want,     ///< build, keys, job
    Announce, ///< build, key, taker
    Take,     ///< build, key, taker -> job, or nothing
    Finish,   ///< job, key
};

inline constexpr std::size_t part_size = std::size_t{96} << 10;
inline constexpr std::size_t most_listed = 256;

std::string pack(const Words& words);
/// Whether pack() may have made it. No JSON begins like that.
bool is_packed(std::string_view bytes);
/// Throws if it has not.
Words unpack(std::string_view bytes);

} // namespace halo::fleet
