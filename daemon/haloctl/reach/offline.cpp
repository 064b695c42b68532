#include "haloctl/reach/offline.hpp"

#include "base/paths.hpp"
#include "store/line_profiles.hpp"
#include "store/occupancy.hpp"
#include "store/orders.hpp"
#include "store/store.hpp"

#include <unistd.h>

#include <algorithm>

namespace halo {
namespace {

namespace fs = std::filesystem;

fs::path state_of(const Arguments& arguments) {
    return arguments.state.value_or(default_state_directory);
}

bool has_store(const fs::path& state) {
    return access((state / Store::file_name).c_str(), F_OK) == 0;
}

void check_unoccupied(const fs::path& state) {
    if (is_occupied(state))
        throw Error("a halod is using {}, but does not answer here; for the system's, leave out --state and "
                    "see that the bus runs",
                    state.string());
}

bool has_idle_store(const fs::path& state) {
    if (access((state / Store::file_name).c_str(), R_OK) < 0 && errno == EACCES)
        throw Error("halod is not running, and only root may use {}; use sudo", state.string());
    if (has_store(state))
        check_unoccupied(state);
    return has_store(state);
}

} // namespace

std::optional<std::string> profile_without_daemon(const Arguments& arguments, const std::string& exe) {
    if (!has_idle_store(state_of(arguments)))
        return std::nullopt;
    Store store(state_of(arguments));
    return LineProfiles(store).joined(exe);
}

bool forget_without_daemon(const Arguments& arguments, const std::string& exe) {
    const fs::path state = state_of(arguments);
    if (!has_idle_store(state))
        return false;
    Store store(state);
    const auto is_its = [&](const StoredQuarantine& each) { return each.quarantine.exe == exe; };
    if (store.was_read() && !store.knows_path(exe) && std::ranges::none_of(store.quarantines(), is_its))
        throw Error("nothing is stored about {} in {}", exe, state.string());
    store.forget(exe);
    return true;
}

bool resume_without_daemon(const Arguments& arguments) {
    const fs::path state = state_of(arguments);
    if (!has_store(state) || access(state.c_str(), R_OK | W_OK) < 0)
        return false;
    check_unoccupied(state);
    Orders orders(state, true);
    if (!orders.is_paused() && !orders.has_reverts())
        return false;
    orders.resume();
    if (orders.trouble())
        throw Error("nothing was resumed");
    return true;
}

} // namespace halo
