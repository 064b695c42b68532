#include "haloctl/doctor/doctor.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "policy/config.hpp"

#include <sstream>

namespace halo {
namespace {

namespace fs = std::filesystem;
using enum Diagnosis::Level;

/// Nothing if the file is missing or cannot be read.
std::optional<std::string> first_line(const fs::path& file) try {
    const std::string text = read_file(file);
    return text.substr(0, text.find('\n'));
} catch (const Error&) {
    return std::nullopt;
}

bool is_there(const fs::path& file) {
    std::error_code unreachable;
    return fs::exists(file, unreachable);
}

Diagnosis architecture(const Machine& machine) {
    if (machine.architecture == "x86_64" || machine.architecture == "aarch64")
        return {"architecture", Ok, machine.architecture};
    return {"architecture", Lacking, machine.architecture, "use an x86-64 or AArch64 machine"};
}

Diagnosis kernel(const Machine& machine) {
    std::pair<int, int> version;
    char dot = 0;
    std::istringstream(machine.release) >> version.first >> dot >> version.second;
    if (version >= std::pair(6, 1))
        return {"kernel", Ok, "Linux " + machine.release};
    return {"kernel", Lacking, "Linux " + machine.release, "boot Linux 6.1 or later"};
}

Diagnosis btf(const fs::path& root) {
    if (is_there(root / "sys/kernel/btf/vmlinux"))
        return {"btf", Ok, "the kernel describes its types"};
    return {"btf", Lacking, "/sys/kernel/btf/vmlinux is missing",
            "mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF"};
}

Diagnosis perf_events(const fs::path& root) {
    const auto level = first_line(root / "proc/sys/kernel/perf_event_paranoid");
    if (!level)
        return {"perf-events", Lacking, "there is no kernel.perf_event_paranoid",
                "mount /proc, or boot a kernel built with CONFIG_PERF_EVENTS"};
    return {"perf-events", Ok,
            fmt::format("kernel.perf_event_paranoid is {}, which does not bind halod with CAP_SYS_ADMIN",
                        *level)};
}

Diagnosis lockdown(const fs::path& root) {
    if (first_line(root / "sys/kernel/security/lockdown").value_or("").find("[confidentiality]") !=
        std::string::npos)
        return {"lockdown", Lacking, "the kernel is locked down for confidentiality, so eBPF cannot read it",
                "boot with lockdown=integrity"};
    return {"lockdown", Ok, "no lockdown is seen that keeps eBPF from reading the kernel"};
}

Diagnosis ptrace(const fs::path& root) {
    if (first_line(root / "proc/sys/kernel/yama/ptrace_scope") == "3")
        return {"ptrace", Lacking,
                "kernel.yama.ptrace_scope is 3, so not even root can reach a process's memory",
                "set it to 2 or less in /etc/sysctl.d, and reboot"};
    return {"ptrace", Ok, "root can reach a process's memory"};
}

Diagnosis pressure(const fs::path& root) {
    if (first_line(root / "proc/pressure/cpu") && first_line(root / "proc/pressure/memory"))
        return {"pressure", Ok, "the kernel reports CPU and memory pressure"};
    return {"pressure", Warning,
            "/proc/pressure cannot be read, so halod does not back off on a busy machine",
            "boot with psi=1, on a kernel built with CONFIG_PSI"};
}

Diagnosis bus(const Machine& machine) {
    if (std::error_code unreachable; fs::is_socket(machine.bus_socket, unreachable))
        return {"bus", Ok, machine.bus_socket};
    return {"bus", Lacking, "there is no socket at " + machine.bus_socket.string(),
            "install dbus and start it"};
}

Diagnosis private_bus(const fs::path& root) {
    const fs::path program = "/usr/bin/dbus-daemon";
    if (is_there(root / program.relative_path()))
        return {"private-bus", Ok, program};
    return {"private-bus", Warning, "`haloctl run` needs " + program.string(), "install dbus-daemon"};
}

Diagnosis bus_policy(const fs::path& root) {
    for (const fs::path file :
         {"/etc/dbus-1/system.d/org.halo.Halo1.conf", "/usr/share/dbus-1/system.d/org.halo.Halo1.conf"})
        if (is_there(root / file.relative_path()))
            return {"bus-policy", Ok, file};
    return {"bus-policy", Lacking, "the bus has no org.halo.Halo1.conf, so halod may not take its name",
            "install Halo's package, or copy that file from PREFIX/share/dbus-1/system.d to "
            "/etc/dbus-1/system.d"};
}

Diagnosis daemon(const Machine& machine) {
    if (!machine.daemon)
        return lack_from("daemon", machine.daemon_error, "see `journalctl -u halod`");
    if (const auto& trouble = machine.daemon->store_trouble)
        return {"daemon", Warning, "its store: " + *trouble, "mend that, and halod takes the store up again"};
    if (machine.daemon->paused)
        return {"daemon", Warning, "halod is paused", "run `haloctl resume`"};
    return {"daemon", Ok, fmt::format("halod runs as PID {}", machine.daemon->pid)};
}

void add_configuration(Diagnoses& findings, const Machine& machine) try {
    const Config config = load_config(machine.config_directories, {});
    for (const auto& [file, error] : config.errors)
        findings.push_back({"configuration", Lacking, error, "mend the file, and run `haloctl reload`"});
    if (config.errors.empty())
        findings.push_back({"configuration", Ok, "no file is wrong"});

    const std::vector<std::string> files = config.files_in_force();
    if (files.empty())
        findings.push_back({"policy", Lacking, "there is no policy, so nothing is tuned",
                            "write one in /etc/halo/policy.d; see halo-policy(5)"});
    else if (machine.daemon && !machine.daemon->partial && machine.daemon->policies != files)
        findings.push_back(
            {"policy", Warning, "halod has read other files than are there now", "run `haloctl reload`"});
    else
        findings.push_back(
            {"policy", Ok, fmt::format("{} file{}", files.size(), files.size() == 1 ? "" : "s")});
} catch (const std::runtime_error& error) {
    findings.push_back(lack_from("configuration", error.what(), "use sudo"));
}

} // namespace

Diagnoses examine_machine(const Machine& machine) {
    const fs::path& root = machine.root;
    Diagnoses findings{architecture(machine), kernel(machine), btf(root),     perf_events(root),
                       lockdown(root),        ptrace(root),    pressure(root)};
    if (machine.is_private) {
        findings.push_back(daemon(machine));
        return findings;
    }
    findings.push_back(private_bus(root));
    Diagnoses of_service{bus(machine), bus_policy(root), daemon(machine)};
    add_configuration(of_service, machine);
    for (Diagnosis& finding : of_service)
        if (finding.level == Lacking && !machine.wants_service) {
            finding.level = Warning;
            finding.detail += " (only the service needs this)";
        }
    findings.insert(findings.end(), of_service.begin(), of_service.end());
    return findings;
}

} // namespace halo
