#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halo {

/// One `key = value` as it was written. Only the schema knows whether it means anything.
struct Assignment {
    std::string origin; ///< for messages: "FILE:LINE" or "--set"
    std::string table;  ///< empty outside any table
    std::string key;    ///< empty for a table without keys
    /// Numbers and booleans are kept as text too, which is what makes quotes optional.
    std::vector<std::string> values;
    bool is_list = false;
    std::string unquoted; ///< a value of --set that is not TOML, before it was split into a list
};

/// Splits at commas, except those inside brackets, as in the C++ name `f(int, long)`.
std::vector<std::string> split_list(std::string_view text);

/// The assignments of a TOML document, in the order of its lines. `name` is its file, for messages.
std::vector<Assignment> parse_document(std::string_view text, const std::string& name);

/// "TABLE.KEY=VALUE", where VALUE is TOML or the same without quotes.
Assignment parse_override(std::string_view text);

} // namespace halo
