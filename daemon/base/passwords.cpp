#include "base/passwords.hpp"

#include <algorithm>
#include <cstring>

namespace halo {
namespace {

constexpr std::string_view mask = "***";

std::size_t end_of_word(const std::string& text, std::size_t from) {
    return std::min(text.find(' ', from), text.size());
}

} // namespace

std::string without_passwords(std::string_view original) {
    std::string text(original);
    for (std::size_t at = 0; (at = text.find("://", at)) != text.npos;) {
        at += 3;
        // The password of a mistyped URL may hold an @ of its own.
        const std::size_t colon = text.find_first_of(":@", at);
        if (const std::size_t end = text.rfind('@', end_of_word(text, at));
            end != text.npos && colon < end && text[colon] == ':')
            text.replace(colon + 1, end - colon - 1, mask);
    }
    constexpr std::string_view key = "password=";
    for (std::size_t at = 0; (at = text.find(key, at)) != text.npos;) {
        at += key.size();
        text.replace(at, end_of_word(text, at) - at, mask);
    }
    return text;
}

std::vector<std::string> take_arguments(int argc, char** argv) {
    std::vector<std::string> words(argv + 1, argv + argc);
    for (char** word = argv + 1; *word && std::strcmp(*word, "--") != 0; ++word)
        // Only libpq can tell which of a URL's parameters hold a secret.
        if (char* const url = std::strstr(*word, "fleet.url"); url && std::strpbrk(url, "@?"))
            std::fill(url + std::strlen("fleet.url"), url + std::strlen(url), '\0');
    return words;
}

} // namespace halo
