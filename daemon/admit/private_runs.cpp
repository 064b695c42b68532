#include "admit/private_runs.hpp"

#include "base/error.hpp"
#include "base/kernel_facts.hpp"
#include "base/paths.hpp"

namespace halo {
namespace {

namespace fs = std::filesystem;

/// It holds its directory open from before it starts its command, whatever becomes of its daemon. A process
/// that poses as one only keeps its own descendants from being tuned.
bool is_private_run(pid_t pid) {
    std::error_code gone;
    if (!fs::read_symlink(fmt::format("/proc/{}/exe", pid), gone).filename().native().starts_with("haloctl"))
        return false;
    for (fs::directory_iterator each(fmt::format("/proc/{}/fd", pid), gone), end; each != end;
         each.increment(gone))
        if (fs::read_symlink(*each, gone).filename().native().starts_with(run_directory_prefix))
            return true;
    return false;
}

} // namespace

bool belongs_to_another_run(pid_t pid, std::optional<pid_t> own_ancestor) {
    constexpr int most_tries = 8;
    for (int tries = 1;; ++tries) {
        try {
            for (pid_t above = parent_of(pid); above != 0 && above != own_ancestor; above = parent_of(above))
                if (is_private_run(above))
                    return true;
            return false;
        } catch (const Error&) {
            // If an ancestor has just ended, its children have another parent by now.
            if (tries == most_tries)
                throw;
        }
    }
}

} // namespace halo
