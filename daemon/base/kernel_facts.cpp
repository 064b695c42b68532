#include "base/kernel_facts.hpp"

#include "base/bytes.hpp"
#include "base/deleted_mark.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/threads.hpp"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <iterator>
#include <sstream>

namespace halo {
namespace {

namespace fs = std::filesystem;

/// The kernel marks the link of a file that was removed or replaced, but a live file can have such a name.
std::string read_exe(const fs::path& directory) {
    std::error_code missing;
    std::string exe = fs::read_symlink(directory / "exe", missing);
    if (exe.ends_with(deleted_mark) && !fs::equivalent(directory / "exe", exe, missing))
        exe.resize(exe.size() - deleted_mark.size());
    return exe;
}

/// The second field is the name, which may hold anything.
std::vector<std::string> stat_from_third_field(pid_t pid, const fs::path& proc) {
    const std::string stat = read_file(proc / std::to_string(pid) / "stat");
    std::istringstream rest(stat.substr(stat.rfind(')') + 1));
    return {std::istream_iterator<std::string>(rest), {}};
}

} // namespace

std::string cgroup_of(const std::string& cgroups) {
    // Lines read ID:CONTROLLERS:PATH. systemd uses its named hierarchy if there is one, else the unified one.
    // A container's systemd may leave its host's named hierarchy unused.
    std::string cgroup;
    std::istringstream lines(cgroups);
    for (std::string line; std::getline(lines, line);) {
        const std::string_view rest = std::string_view(line).substr(line.find(':') + 1);
        if ((rest.starts_with("name=systemd:") && !rest.ends_with(":/")) ||
            (rest.starts_with(':') && cgroup.empty()))
            cgroup = rest.substr(rest.find(':') + 1);
    }
    return cgroup;
}

std::string unit_of(const std::string& cgroups) {
    // Only the first name below the slices is systemd's. Deeper ones, as under user@.service, may be
    // anyone's.
    for (const fs::path& part : fs::path(cgroup_of(cgroups)).relative_path()) {
        if (part.extension() == ".slice")
            continue;
        const std::string name = part;
        // systemd puts an underscore before a name that could clash with the kernel's files.
        return part.has_extension() ? name.substr(name.starts_with('_') ? 1 : 0) : "";
    }
    return "";
}

KernelFacts kernel_facts(pid_t thread, const fs::path& proc) {
    const fs::path directory = proc / std::to_string(thread);
    const std::string cgroups = read_file(directory / "cgroup");
    KernelFacts facts{.exe = read_exe(directory),
                      .unit = unit_of(cgroups),
                      .root = directory / "root",
                      .cgroup = cgroup_of(cgroups)};
    // The kernel escapes line breaks in the process's name, so the name cannot forge a line.
    std::istringstream status(read_file(directory / "status"));
    bool has_user = false;
    for (std::string line; std::getline(status, line);) {
        if (!line.starts_with("Uid:") && !line.starts_with("PPid:") && !line.starts_with("NStgid:") &&
            !line.starts_with("Tgid:"))
            continue;
        std::istringstream fields(line);
        std::string key;
        fields >> key;
        if (key == "Uid:") {
            has_user = static_cast<bool>(fields >> facts.real_uid >> facts.uid);
        } else if (key == "PPid:") {
            fields >> facts.parent;
        } else {
            const std::vector<pid_t> ids{std::istream_iterator<pid_t>(fields), {}};
            facts.own_pid = ids.empty() ? 0 : ids.back();
            facts.depth = std::max<std::size_t>(ids.size(), 1) - 1;
        }
    }
    if (!has_user || facts.exe.empty())
        throw Error("process {} has ended", thread);
    return facts;
}

std::string executable_of(pid_t pid) try {
    std::string exe = read_exe(fmt::format("/proc/{}", pid));
    // The link dies with the leader, which may leave before the other threads.
    if (const std::vector<pid_t> threads = exe.empty() ? threads_of(pid) : std::vector<pid_t>();
        threads.size() > 1)
        exe = read_exe(fmt::format("/proc/{}", threads.back()));
    return exe;
} catch (const Error&) {
    return "";
}

std::map<std::uint64_t, std::uint64_t> auxiliary_vector(pid_t thread) {
    const std::string vector = read_file(fmt::format("/proc/{}/auxv", thread));
    std::map<std::uint64_t, std::uint64_t> facts;
    for (std::size_t at = 0; at < vector.size(); at += sizeof(Elf64_auxv_t))
        facts.emplace(read_at<std::uint64_t>(vector, at), read_at<std::uint64_t>(vector, at + 8));
    return facts;
}

bool holds_socket(pid_t thread) {
    constexpr unsigned most_looked_at = 64;
    std::error_code gone;
    unsigned count = 0;
    for (fs::directory_iterator file(fmt::format("/proc/{}/fd", thread), gone);
         file != fs::directory_iterator() && count++ < most_looked_at; file.increment(gone))
        if (std::stoi(file->path().filename()) > STDERR_FILENO &&
            fs::read_symlink(*file, gone).native().starts_with("socket:"))
            return true;
    return false;
}

ino_t own_pid_namespace() {
    struct stat status{};
    check(stat("/proc/self/ns/pid", &status), "find this process's PID namespace in /proc");
    return status.st_ino;
}

pid_t parent_of(pid_t pid, const fs::path& proc) {
    return std::stoi(stat_from_third_field(pid, proc).at(1));
}

ProcessTimes times_of(pid_t pid, const fs::path& proc) {
    const std::vector<std::string> fields = stat_from_third_field(pid, proc);
    const auto field = [&](std::size_t number) {
        return Seconds(std::stod(fields.at(number - 3)) / sysconf(_SC_CLK_TCK));
    };
    return {.started = field(22), .reaped_cpu = field(16) + field(17)};
}

Seconds age_of(pid_t pid) {
    const Seconds started = times_of(pid).started;
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return Seconds(now.tv_sec) - started;
}

} // namespace halo
