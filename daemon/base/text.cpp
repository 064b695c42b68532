#include "base/text.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <fmt/format.h>

#include <cxxabi.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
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

std::string shell_word(const std::string& text) {
    const auto is_plain = [](unsigned char c) {
        return std::isalnum(c) || std::string_view("/._+-=%,:").find(c) != std::string_view::npos;
    };
    if (std::ranges::all_of(text, is_plain))
        return text;
    std::string word = "'";
    for (const char c : text)
        word += c == '\'' ? "'\\''" : std::string(1, c);
    return word + "'";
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

std::string guarded_short_name(const std::string& symbol) {
    return guarded_short_names({symbol}).front();
}

std::vector<std::string> guarded_short_names(std::vector<std::string> symbols) {
    constexpr std::size_t most = 1024;
    constexpr unsigned most_forks = 10;
    constexpr itimerval patience{.it_value = {.tv_usec = 50'000}};
    const auto is_mangled = [](const std::string& symbol) { return symbol.starts_with("_Z"); };
    auto next = symbols.begin();
    for (unsigned forks = 0; forks < most_forks && std::any_of(next, symbols.end(), is_mangled); ++forks) {
        int ends[2];
        check(pipe2(ends, O_CLOEXEC), "create a pipe");
        const Descriptor reader(ends[0]);
        Descriptor writer(ends[1]);
        const pid_t child = check(fork(), "start a process");
        if (child == 0) {
            for (; next != symbols.end(); ++next) {
                setitimer(ITIMER_PROF, &patience, nullptr);
                const std::string name = is_mangled(*next) ? short_name(*next) : *next;
                const std::string piece(name.c_str(), strnlen(name.c_str(), most));
                if (write(writer.get(), piece.c_str(), piece.size() + 1) < 0)
                    break;
            }
            _exit(0);
        }
        writer = {};
        const std::string names = reader.read_all(symbols.size() * (most + 1));
        waitpid(child, nullptr, 0);
        for (std::size_t at = 0; at < names.size(); at += next++->size() + 1)
            *next = names.c_str() + at;
        next += next != symbols.end(); // the one that it died of
    }
    for (std::string& name : symbols)
        name.resize(std::min(name.size(), most));
    return symbols;
}

} // namespace halo
