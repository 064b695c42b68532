#include "base/text.hpp"

#include <fmt/format.h>

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace halo {

std::string printable(std::string_view text) {
    const std::string quoted = fmt::format("{:?}", text);
    // fmt also escapes quotes and backslashes. They are harmless, and messages quote their values.
    std::string result;
    for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
        if (quoted[i] == '\\' && (quoted[i + 1] == '"' || quoted[i + 1] == '\\'))
            ++i;
        result += quoted[i];
    }
    return result;
}

std::string demangle(const std::string& symbol) {
    if (!symbol.starts_with("_Z"))
        return symbol;
    const std::unique_ptr<char, decltype(&std::free)> name(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
    return name ? name.get() : symbol;
}

std::string short_name(const std::string& symbol) {
    std::string name = demangle(symbol);
    int depth = 0;
    for (std::size_t at = name.rfind(')'); at != std::string::npos && at != 0; --at) {
        depth += (name[at] == ')') - (name[at] == '(');
        if (depth == 0)
            return name.substr(0, at);
    }
    return name;
}

} // namespace halo
