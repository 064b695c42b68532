#pragma once

#include <filesystem>

namespace halo::bench {

namespace fs = std::filesystem;

struct Options {
    fs::path source;   ///< Holds programs.json, programs/ and fetch-source.
    fs::path prefix;   ///< Where Halo is installed.
    fs::path baseline; ///< Another installation, to compare that one with.
    fs::path work = "build/bench";
    double warm_seconds = 120;
    int laps = 21;
};

} // namespace halo::bench
