#include "tests/machine/machine.hpp"

#include "base/cpu_time.hpp"
#include "base/descriptor.hpp"
#include "base/kernel_facts.hpp"
#include "base/resident_memory.hpp"
#include "bus/client.hpp"
#include "bus/status_json.hpp"

#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <thread>

namespace halo {
namespace {

namespace fs = std::filesystem;

constexpr const char* bus_config = R"(<busconfig>
  <listen>unix:path={}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow user="*"/> <allow own="*"/> <allow send_destination="*"/> <allow receive_sender="*"/>
  </policy>
</busconfig>
)";

void end(pid_t& pid, int signal) {
    if (pid != 0) {
        kill(pid, signal);
        waitpid(std::exchange(pid, 0), nullptr, 0);
    }
}

void wait_until(const char* what, const auto& condition) {
    const Time deadline = Clock::now() + 60s;
    while (!condition()) {
        if (Clock::now() > deadline)
            throw Error("gave up waiting for {}", what);
        std::this_thread::sleep_for(10ms);
    }
}

} // namespace

void enter_own_machine() {
    check(unshare(CLONE_NEWPID | CLONE_NEWNS), "make a PID namespace, which needs root");
    if (const pid_t child = check(fork(), "enter the namespace")) {
        int status = 0;
        waitpid(child, &status, 0);
        _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "keep mounts private");
    check(mount("proc", "/proc", "proc", 0, nullptr), "mount /proc");
}

Machine::Machine(fs::path directory, fs::path prefix)
    : directory_(std::move(directory)), prefix_(std::move(prefix)), socket_(directory_ / "bus") {
    fs::create_directories(directory_ / "etc/policy.d");
    fs::create_directories(directory_ / "state");
    fs::create_symlink(socket_, directory_ / "state/halo.bus");
    std::ofstream(directory_ / "bus.conf") << fmt::format(bus_config, socket_.string());
    start_bus();
}

Machine::~Machine() {
    end(daemon_, SIGKILL);
    end(bus_, SIGKILL);
}

void Machine::configure(const std::string& name, const std::string& text) const {
    std::ofstream(directory_ / "etc" / name) << text;
}

pid_t Machine::spawn(const std::string& command) const {
    const pid_t pid = check(fork(), "start a daemon");
    if (pid == 0) {
        setenv("PREFIX", prefix_.c_str(), 1);
        if (chdir(directory_.c_str()) == 0)
            execl("/bin/sh", "sh", "-c", fmt::format("exec {} 2>> log", command).c_str(), nullptr);
        _exit(127);
    }
    return pid;
}

void Machine::start_bus() {
    fs::remove(socket_);
    bus_ = spawn("dbus-daemon --nofork --nosyslog --config-file=bus.conf");
    wait_until("the bus", [&] { return fs::exists(socket_); });
}

void Machine::kill_bus() {
    end(bus_, SIGKILL);
}

void Machine::start_daemon(const std::string& options, const std::string& program) {
    daemon_ = spawn(fmt::format(
        "\"$PREFIX/lib/halo/{}\" --state state --config-dir etc --bus-socket bus --attach-socket attach {}",
        program, options));
    std::ignore = status();
}

void Machine::stop_daemon(int signal) {
    end(daemon_, signal);
}

std::vector<pid_t> Machine::workers() const {
    std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", daemon_));
    return {std::istream_iterator<pid_t>(children), {}};
}

Machine::Usage Machine::usage() const {
    const fs::directory_iterator descriptors(fmt::format("/proc/{}/fd", daemon_));
    Usage usage{.cpu = cpu_time_of(daemon_).value() + times_of(daemon_).reaped_cpu,
                .resident = resident_memory_of(daemon_),
                .descriptors = static_cast<unsigned>(std::distance(descriptors, {}))};
    for (const pid_t worker : workers())
        usage.cpu += cpu_time_of(worker).value_or(0s);
    return usage;
}

Status Machine::status() const {
    std::string json;
    wait_until("halod", [&] {
        if (waitpid(daemon_, nullptr, WNOHANG) != 0)
            throw Error("halod has ended; see {}", log().string());
        try {
            json = bus::call(socket_, "Status");
        } catch (const bus::NoDaemon&) {
            return false;
        }
        return true;
    });
    return bus::status_from_json(json);
}

void Machine::call(const std::string& method, const std::optional<std::string>& argument) const {
    bus::call(socket_, method, argument);
}

} // namespace halo
