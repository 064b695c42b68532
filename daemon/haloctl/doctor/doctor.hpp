#pragma once

#include "model/status.hpp"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace halo {

struct Diagnosis {
    /// A warning does not stand in the way of tuning.
    enum class Level : std::uint8_t { Ok, Warning, Lacking };

    std::string check; ///< a name that scripts may rely on
    Level level = Level::Ok;
    std::string detail;
    std::string remedy;
};

using Diagnoses = std::vector<Diagnosis>;

/// All that the doctor looks at.
struct Machine {
    std::filesystem::path root = "/"; ///< of /proc, /sys and the bus's policies
    std::vector<std::filesystem::path> config_directories;
    std::string architecture; ///< as uname(2) gives them
    std::string release;
    std::filesystem::path bus_socket;
    bool is_private = false;    ///< the daemon is that of a `haloctl run`, which reads no files
    bool wants_service = false; ///< so what only that needs may be lacking too
    std::optional<Status> daemon;
    std::string daemon_error; ///< why there is no status, and the remedy
};

Diagnoses examine_machine(const Machine& machine);
/// `exe` has its links resolved.
Diagnoses examine_program(const std::filesystem::path& exe, const Machine& machine);

/// A finding from the message of an Error, which reads "CAUSE; REMEDY".
Diagnosis lack_from(std::string check, std::string_view message, std::string_view default_remedy);

bool lacks_something(const Diagnoses& findings);
std::string findings_text(const Diagnoses& findings, bool colour);
std::string findings_json(const Diagnoses& findings);

} // namespace halo
