#pragma once

#include "policy/parse.hpp"
#include "policy/policy.hpp"

namespace halo {

/// What a directory of configuration may hold.
inline constexpr char daemon_file[] = "halod.toml";
inline constexpr char policy_directory[] = "policy.d";

/// All that assignments can set.
struct Settings {
    Match match;
    TuneSettings tune;
    BudgetSettings budget;
    FleetSettings fleet;
};

/// Where an assignment stands, which decides the tables that it may name.
enum class Source { PolicyFile, DaemonFile, CommandLine };

/// `settings` after `assignments`. The first wrong one throws, with its origin, its key and the remedy.
Settings validate(const std::vector<Assignment>& assignments, Source source, Settings settings = {});

/// For people: the keys of a file with the values in force, as pairs of "TABLE.KEY" and text.
std::vector<std::pair<std::string, std::string>> describe(const Settings& settings, Source source);

} // namespace halo
