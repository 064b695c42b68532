#include "haloctl/run/private_daemon.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/paths.hpp"
#include "bus/names.hpp"
#include "policy/config.hpp"
#include "policy/fleet_url.hpp"

#include <sys/mount.h>
#include <sys/prctl.h>

namespace halo {
namespace {

/// Anyone may connect and call halod, which decides what they may do. Only root may be halod.
constexpr const char* bus_config = R"(<busconfig>
  <listen>{0}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow user="*"/>
    <allow receive_sender="*"/>
    <allow send_destination="{1}" send_type="method_call"/>
    <allow send_destination="org.freedesktop.DBus" send_interface="org.freedesktop.DBus"/>
  </policy>
  <policy user="0">
    <allow own="{1}"/>
    <allow send_destination="*"/>
  </policy>
</busconfig>
)";

HelperCommand bus_command(const Workspace& workspace, const Arguments& arguments) {
    const std::filesystem::path config = workspace.runtime() / "bus.conf";
    Descriptor::open(config, O_WRONLY | O_CREAT)
        .write_all(fmt::format(bus_config, bus::address_of(workspace.bus_socket()), bus::service_name));
    // What it says of its clients matters only to someone who asks for it.
    return {.words = {"/usr/bin/dbus-daemon", "--nofork", "--nosyslog", "--config-file=" + config.string()},
            .is_quiet = !arguments.verbose};
}

/// Empty if the machine does not allow it.
Descriptor detached_bpf_file_system() {
    const Descriptor context(fsopen("bpf", FSOPEN_CLOEXEC));
    if (!context || fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) < 0) {
        log::warning("a crash will go unseen if halod dies: cannot make a BPF file system: {}",
                     std::strerror(errno));
        return {};
    }
    return Descriptor(fsmount(context.get(), FSMOUNT_CLOEXEC, 0));
}

/// With the options that halod and halo-stress have in common.
std::vector<std::string> words_for(std::string_view part, const Workspace& workspace,
                                   const Arguments& arguments) {
    std::vector<std::string> words{installed_part(part),
                                   "--attach-socket=" + workspace.attach_socket().string()};
    for (const std::string& text : arguments.overrides)
        if (!may_hold_password(parse_override(text)))
            words.push_back("--set=" + text);
    if (arguments.verbose)
        words.emplace_back("--verbose");
    return words;
}

HelperCommand stress_command(const Workspace& workspace, const Arguments& arguments) {
    std::vector<std::string> command = words_for("halo-stress", workspace, arguments);
    command.insert(command.end(), {fmt::format("--ancestor={}", getpid()), "--seed=" + arguments.stress});
    return {.words = command};
}

HelperCommand daemon_command(const Workspace& workspace, const Descriptor& pins, const Arguments& arguments,
                             uid_t owner, int log) {
    std::vector<std::string> command = words_for("halod", workspace, arguments);
    command.insert(command.end(), {fmt::format("--private={}", getpid()), fmt::format("--owner={}", owner),
                                   "--state=" + workspace.state().string(),
                                   "--bus-socket=" + workspace.bus_socket().string()});
    if (pins)
        command.push_back(fmt::format("--pins=/proc/{}/fd/{}", getpid(), pins.get()));
    return {.words = command, .log = log, .fleet_url = private_config(arguments.overrides).fleet.url};
}

} // namespace

PrivateDaemon::PrivateDaemon(const Arguments& arguments, uid_t owner, const Signals& signals, int log)
    : signals(signals), workspace(arguments.state),
      pins(arguments.state ? detached_bpf_file_system() : Descriptor()),
      halod_command(daemon_command(workspace, pins, arguments, owner, log)),
      dbus(bus_command(workspace, arguments), workspace.runtime(), signals),
      halod(halod_command, workspace.runtime(), signals) {}

PrivateDaemon::~PrivateDaemon() {
    if (!pins || halod.is_running())
        return;
    try {
        const Helper successor(halod_command, workspace.runtime(), signals);
    } catch (const std::exception& error) {
        log::warning("a crash since halod ended is not recorded: {}", error.what());
    } catch (const EarlyExit&) { // NOLINT(bugprone-empty-catch): it has said why
    }
}

StressTester::StressTester(const Arguments& arguments, const Signals& signals)
    : workspace(std::nullopt), helper(stress_command(workspace, arguments), workspace.runtime(), signals) {}

void become_ancestor() {
    // haloctl's own files must keep off a standard descriptor that is closed. The command finds it closed
    // again.
    for (int fd = 0; fd <= STDERR_FILENO; ++fd)
        if (fcntl(fd, F_GETFD) < 0)
            check(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null");
    // Processes that lose their parent stay descendants of haloctl, which is how halod knows them.
    check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
}

} // namespace halo
