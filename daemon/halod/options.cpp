#include "halod/options.hpp"

#include "base/error.hpp"
#include "bus/names.hpp"
#include "model/settings.hpp"
#include "policy/config.hpp"

#include <CLI/CLI.hpp>

namespace halo {

std::optional<DaemonOptions> parse_daemon_options(const std::vector<std::string>& words) {
    std::string state = DaemonOptions().state_directory;
    std::vector<std::string> directories;
    std::string socket;
    std::string attach_socket;
    std::string fleet_socket;
    std::string pins;
    pid_t ancestor = 0;
    DaemonOptions options;

    CLI::App app("Makes running programs that were built with halo-cc faster. See halod(8).", "halod");
    app.set_version_flag("--version", "halod " HALO_VERSION);
    app.add_option("--state", state, "Keep what is learned here, not in " + state)->type_name("DIR");
    auto* config = app.add_option("--config-dir", directories,
                                  "Read halod.toml and policy.d here, not in /etc/halo and /usr/lib/halo");
    config->type_name("DIR")->allow_extra_args(false);
    app.add_option("--set", options.overrides, "Override a setting")
        ->type_name("TABLE.KEY=VALUE")
        ->allow_extra_args(false);
    app.add_option("--bus-socket", socket, "Serve on this bus, not on the system's")->type_name("PATH");
    app.add_option("--attach-socket", attach_socket, "Have processes attach here before they try the bus")
        ->type_name("PATH");
    app.add_option("--fleet-socket", fleet_socket, "Reach halo-fleet here, and do not start it")
        ->type_name("PATH");
    app.add_option("--pins", pins, "Pin what notes crashes while halod is down here, not in /sys/fs/bpf")
        ->type_name("DIR");
    auto* is_private =
        app.add_option("--private", ancestor, "Read no files; tune all descendants of PID and nothing else");
    is_private->type_name("PID")->excludes(config);
    app.add_option("--owner", options.owner, "Let this user control the private daemon")
        ->type_name("UID")
        ->needs(is_private);
    app.add_flag("-v,--verbose", options.verbose, "Log every decision");

    try {
        app.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
        app.exit(request);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw Error("{}; see halod --help", error.what());
    }

    if (const char* url = std::getenv(fleet_url_variable); url && *url)
        options.overrides.push_back(std::string("fleet.url=") + url);

    if (*is_private && ancestor <= 0)
        throw Error("--private: {} is not a process ID", ancestor);
    if (*is_private)
        options.ancestor = ancestor;
    options.state_directory = std::filesystem::absolute(state);
    options.bus_socket = socket.empty() ? bus::system_socket() : std::filesystem::absolute(socket);
    if (!attach_socket.empty())
        options.attach_socket = std::filesystem::absolute(attach_socket);
    options.fleet_socket = fleet_socket;
    options.pins = pins.empty() && !*is_private ? "/sys/fs/bpf" : pins;
    options.config_directories = system_config_directories;
    if (*config)
        options.config_directories.assign(directories.begin(), directories.end());
    return options;
}

} // namespace halo
