#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <set>
#include <string>

namespace halo {

/// The pause and the reverts that stand until `haloctl resume`.
///
/// Each is an empty file in the state directory, so it needs no room on the disk, and no damage to the store
/// touches it. One that cannot be recorded holds all the same, and is tried again by mend().
class Orders {
public:
    /// Unless it `keeps_pause`, a pause is neither read nor recorded.
    Orders(std::filesystem::path state_directory, bool keeps_pause);

    void pause();
    void revert_all();
    void revert_program(const std::string& exe);
    /// A later process with the same PID is not concerned. Throws if the process is gone.
    void revert_process(pid_t pid);
    void resume();

    [[nodiscard]] bool is_paused() const;
    [[nodiscard]] bool has_reverts() const;
    [[nodiscard]] bool is_reverted(pid_t pid, const std::string& exe) const;

    /// Why the files do not say what stands.
    [[nodiscard]] const std::optional<std::string>& trouble() const { return trouble_; }
    void mend();

private:
    [[nodiscard]] std::set<std::string> recorded() const;
    void add(std::string order);
    void record();

    std::filesystem::path directory_;
    bool keeps_pause_;
    std::set<std::string> standing_; ///< by the names of their files
    std::optional<std::string> trouble_;
};

} // namespace halo
