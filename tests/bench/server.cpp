#include "server.h"

#include <fmt/format.h>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

namespace halo::bench {

using namespace std::chrono_literals;

namespace {

constexpr auto patience = 60s;

/// The text after "KEY:" in /proc/PID/status.
std::string status_field(pid_t pid, const std::string& key) {
    std::ifstream in(fmt::format("/proc/{}/status", pid));
    for (std::string word; in >> word;)
        if (word == key + ":" && in >> word)
            return word;
    throw std::runtime_error(fmt::format("process {} has gone", pid));
}

} // namespace

// Not in the work directory, whose path may be too long for the bus's socket.
Server::StateDirectory::StateDirectory() {
    std::string name = fs::temp_directory_path() / "halo-bench.XXXXXX";
    if (!mkdtemp(name.data()))
        throw std::system_error(errno, std::generic_category(), "cannot create " + name);
    path = name;
    // Under sudo the program runs as the calling user, and must still reach that socket.
    fs::permissions(path, fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
}

Server::StateDirectory::~StateDirectory() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
}

Server::Server(const Program& program, const Peer& peer, const fs::path& executable, const Options& options)
    : haloctl_(options.prefix / "bin/haloctl"), log_(options.work / program.name / (peer.name + ".log")),
      control_log_(options.work / program.name / (peer.name + "-status.log")) {
    fs::remove(log_);
    fs::remove(control_log_);
    Command command = Command{executable} + program.args;
    if (peer.tuned) {
        state_.emplace();
        command = Command{haloctl_, "run", "--state", state_->path} + peer.run_args + Command{"--"} + command;
    }
    process_.emplace(command, log_);

    const std::string greeting = next_line();
    if (!greeting.starts_with("ready "))
        throw std::runtime_error(fmt::format("expected \"ready PID\", read \"{}\"", greeting));
    pid_ = std::stoi(greeting.substr(greeting.find(' ')));
    if (int error = clock_getcpuclockid(pid_, &clock_))
        throw std::system_error(error, std::generic_category(), "cannot find the program's CPU clock");
}

Lap Server::lap(int number) {
    const double start = idle_cpu_seconds();
    process_->write_line(std::to_string(number));
    std::string answer = next_line();
    return {idle_cpu_seconds() - start, std::move(answer)};
}

double Server::checked_lap(int number, const std::string& expected) {
    const auto [seconds, answer] = lap(number);
    if (answer != expected)
        throw std::runtime_error(
            fmt::format("WRONG ANSWER in lap {}: {}, but o2 gave {}", number, answer, expected));
    return seconds;
}

TuningStatus Server::status() const {
    const std::string text = control({"status", "--json"});
    std::ofstream(control_log_, std::ios::app) << text;
    const auto json = nlohmann::json::parse(text);

    TuningStatus status;
    status.cpu_seconds = json.at("daemon").at("cpu_seconds");
    status.ledger_seconds =
        json["daemon"].at("saved_seconds").get<double>() - json["daemon"].at("lost_seconds").get<double>();
    for (const auto& process : json.at("processes"))
        if (process.at("pid") == pid_)
            status.speedup = process.at("speedup");
    status.peak_megabytes = std::stod(status_field(json.at("daemon").at("pid"), "VmHWM")) / 1024;
    status.settled = !json.at("sections").empty();
    for (const auto& section : json.at("sections")) {
        const std::string state = section.at("state");
        status.settled &= state == "tuned" || state == "original" || state == "declined";
        status.trials += section.value("trials", 0);
    }
    return status;
}

void Server::pause() const {
    control({"pause"});
}

void Server::finish() {
    process_->finish(patience);
}

std::string Server::next_line() {
    if (auto line = process_->read_line(patience))
        return *line;
    process_->finish(patience);
    throw std::runtime_error("the program ended early; see " + log_.string());
}

// While another process runs, its clock lags by up to a scheduler tick. It is exact once that process sleeps.
double Server::idle_cpu_seconds() const {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (status_field(pid_, "State") == "R") {
        if (std::chrono::steady_clock::now() > deadline)
            throw std::runtime_error("the program keeps running between laps");
        std::this_thread::sleep_for(50us);
    }
    timespec now{};
    if (clock_gettime(clock_, &now) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot read the program's CPU clock");
    return now.tv_sec + now.tv_nsec * 1e-9;
}

std::string Server::control(const Command& verb) const {
    return run(Command{haloctl_, "--state", state_->path} + verb, control_log_, patience).output;
}

} // namespace halo::bench
