#pragma once

#include "base/descriptor.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <map>
#include <sstream>

namespace halo {

/// The addresses of the symbols that a file exports, as nm reads them.
inline std::map<std::string, std::uint64_t> exported_by(const std::string& file) {
    // NOLINTNEXTLINE(bugprone-command-processor): the path is the build's own.
    FILE* nm = popen(fmt::format("nm -D --defined-only --without-symbol-versions '{}'", file).c_str(), "r");
    std::istringstream lines(read_file(fmt::format("/proc/self/fd/{}", fileno(nm))));
    pclose(nm);
    std::map<std::string, std::uint64_t> symbols;
    for (std::string address, kind, name; lines >> address >> kind >> name;)
        symbols[name] = std::stoull(address, nullptr, 16);
    return symbols;
}

} // namespace halo
