#pragma once

#include "model/fleet.hpp"

#include <string_view>

/// What halod and its relay, the program halo-fleet, say to each other: one packet of JSON for each request,
/// and then one for its reply. An errand is a packet of the URL, its number and its words. It is answered by
/// words, or by a reply with trouble.
namespace halo::fleet {

inline constexpr char relay_name[] = "halo-fleet";

inline constexpr std::size_t packet_limit = std::size_t{128} << 10;
/// As text. It is part of a key, and PostgreSQL indexes no more than 2704 bytes.
inline constexpr std::size_t configuration_limit = 2048;
inline constexpr double greatest_speedup = 10'000;
/// Of pins and bans together.
inline constexpr std::size_t most_rulings = 256;

struct Request {
    std::string url;
    std::string host;
    std::string subject; ///< if empty, the request is for housekeeping
    bool searching = false;
    std::vector<Finding> findings;
    std::optional<Decree> decree; ///< if there is one, the request is for nothing else
};

struct Reply {
    std::string trouble;  ///< if there is any, the rest is void
    Advice advice;        ///< for a host that is searching
    unsigned ignored = 0; ///< configurations in the database that make no sense
    RulingMap rulings;    ///< after housekeeping
};

std::string encode(const Request& request);
std::string encode(const Reply& reply);
Request decode_request(std::string_view packet);
/// Throws unless all of it is within the limits. The trouble comes back short and printable.
Reply decode_reply(std::string_view packet);

/// Whether it has a possible speed-up, plain names, and a size within the limit.
bool is_sound(const Finding& finding);

/// The one spelling that the database has for a configuration.
std::string text_of(const Configuration& configuration);
/// Nothing unless text_of() could have written it.
std::optional<Configuration> configuration_from(std::string_view text);

} // namespace halo::fleet
