// What is raced: the programs, and the peers that each is built and run as.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace halo::bench {

struct Program {
    std::string name;
    std::string group;
    std::vector<std::string> sources; ///< Under programs/.
    std::vector<std::string> headers; ///< Under programs/, besides lap.h.
    std::vector<std::string> args;
    std::vector<std::string> flags;
    std::string package;     ///< The Debian source package of a real program.
    std::string package_dir; ///< Where in it the sources and headers are.
    std::vector<std::string> package_sources;
};

std::vector<Program> load_programs(const std::filesystem::path& file);

enum class Toolchain { Clang, ClangProfiled, Gcc, Halo };

struct Peer {
    std::string name;
    Toolchain toolchain;
    bool tuned = false;                ///< Runs under `haloctl run`.
    std::vector<std::string> run_args; ///< Added to `haloctl run`.
    bool is_baseline = false;          ///< Uses the other installation of Halo.
};

/// In the order of the report's columns. The first, o2, is the reference for speed and for answers.
const std::vector<Peer>& all_peers();

/// Laps 0 to this, exclusive, are what both PGO and Halo learn from. The timed laps come after them.
constexpr int training_laps = 16;

} // namespace halo::bench
