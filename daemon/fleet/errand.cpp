#include "fleet/errand.hpp"

#include "base/error.hpp"

#include <charconv>

namespace halo::fleet {
namespace {

constexpr char mark = '#';
constexpr std::size_t most_words = 4 * most_listed;

} // namespace

std::string pack(const Words& words) {
    std::string bytes{mark};
    for (const std::string& word : words)
        bytes += fmt::format("{}:{}", word.size(), word);
    return bytes;
}

bool is_packed(std::string_view bytes) {
    return bytes.starts_with(mark);
}

Words unpack(std::string_view bytes) {
    Words words;
    bool is_sound = is_packed(bytes);
    for (std::size_t at = 1; is_sound && at < bytes.size();) {
        std::size_t size = 0;
        const auto [colon, failure] = std::from_chars(bytes.begin() + at, bytes.end(), size);
        at = colon - bytes.begin() + 1;
        is_sound = failure == std::errc() && at <= bytes.size() && *colon == ':' &&
                   size <= bytes.size() - at && words.size() < most_words;
        if (is_sound)
            at += words.emplace_back(bytes.substr(at, size)).size();
    }
    if (!is_sound)
        throw Error("a message from the fleet makes no sense");
    return words;
}

} // namespace halo::fleet
