#include "haloctl/reach/workspace.hpp"

#include "base/error.hpp"
#include "base/paths.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace halo {
namespace {

namespace fs = std::filesystem;

const fs::path runtime_parent = "/run";
constexpr const char* bus_link = "halo.bus";
/// Made once a runtime directory is locked, so that one being set up is not taken for abandoned.
constexpr const char* locked_mark = "locked";

/// Empty if another process has the lock.
Descriptor try_lock(const fs::path& directory) {
    Descriptor lock = Descriptor::open(directory, O_RDONLY | O_DIRECTORY);
    const int result = flock(lock.get(), LOCK_EX | LOCK_NB);
    if (result < 0 && errno == EWOULDBLOCK)
        return {};
    check(result, fmt::format("lock {}", directory.string()));
    return lock;
}

/// A run that was killed could not remove its directory.
void remove_abandoned() {
    for (const fs::path& path : fs::directory_iterator(runtime_parent)) {
        if (!path.filename().native().starts_with(run_directory_prefix))
            continue;
        const Descriptor directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        std::error_code ignored;
        if (directory && fs::exists(path / locked_mark, ignored) &&
            flock(directory.get(), LOCK_EX | LOCK_NB) == 0)
            fs::remove_all(path, ignored);
    }
}

} // namespace

Workspace::RuntimeDirectory::RuntimeDirectory() {
    remove_abandoned();
    std::string name = runtime_parent / fmt::format("{}XXXXXX", run_directory_prefix);
    if (!mkdtemp(name.data()))
        throw Error("cannot create a directory for the bus in {}: {}; mount a tmpfs there",
                    runtime_parent.string(), std::strerror(errno));
    path = name;
    lock = try_lock(path);
    Descriptor::open(path / locked_mark, O_WRONLY | O_CREAT);
    check(chmod(path.c_str(), 0711), "open the bus to all users");
}

Workspace::RuntimeDirectory::~RuntimeDirectory() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
}

Workspace::Workspace(const std::optional<fs::path>& state) : state_(state.value_or(runtime() / "state")) {
    try {
        // The user who called sudo must be able to follow the link. halod keeps its own files private.
        const mode_t mask = umask(0022);
        fs::create_directories(state_);
        umask(mask);

        state_lock_ = try_lock(state_);
        if (!state_lock_)
            throw Error("{} is in use by another `haloctl run`; end that, or choose another with --state",
                        state_.string());
        fs::remove(state_ / bus_link);
        fs::create_symlink(bus_socket(), state_ / bus_link);
    } catch (const fs::filesystem_error& error) {
        throw Error("cannot keep state in {}: {}; choose another directory with --state", state_.string(),
                    error.code().message());
    }
}

Workspace::~Workspace() {
    std::error_code ignored;
    fs::remove(state_ / bus_link, ignored);
}

std::optional<fs::path> Workspace::find_bus(const fs::path& state) {
    std::error_code failure;
    fs::path socket = fs::read_symlink(state / bus_link, failure);
    if (failure == std::errc::permission_denied)
        throw Error("cannot look into {}: {}; use sudo", state.string(), failure.message());
    if (failure)
        return std::nullopt;
    return socket;
}

} // namespace halo
