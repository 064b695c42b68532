#pragma once

#include "base/address_range.hpp"

#include <sys/types.h>

#include <ctime>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace halo {

/// Has the kernel note the crashes of chosen processes and of their children, also while halod is down.
///
/// Its programs and maps are pinned in a BPF file system, where the next witness for the same state directory
/// takes them over. They stay there only while there is a process to watch or a crash to tell of.
class Witness {
public:
    struct Crash {
        std::uint64_t id = 0;
        pid_t pid = 0;
        int signal = 0;
        std::time_t time = 0;
        std::string dossier;
    };

    /// Mounts a BPF file system at `pins`, unless one is there. Throws if the machine does not allow this.
    Witness(const std::filesystem::path& pins, const std::filesystem::path& state_directory);
    ~Witness();

    /// Until its exec, a crash of the process is reported with `dossier`. So is a failure after a fault in
    /// `code`. Throws if there is no room.
    void watch(pid_t pid, const std::vector<AddressRange>& code, std::string_view dossier);
    void unwatch(pid_t pid);

    /// Those that have not been dismissed.
    [[nodiscard]] std::vector<Crash> crashes() const;
    void dismiss(const Crash& crash);
    /// Frees the dossiers that nothing refers to.
    void tidy();

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace halo
