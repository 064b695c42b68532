#include "process.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <fmt/format.h>
#include <fstream>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace halo::bench {

using namespace std::chrono_literals;

namespace {

/// Gives an errno value, as posix_spawn does.
int spawn(pid_t& pid, Command command, int input, int output, const std::filesystem::path& log) {
    std::vector<char*> argv;
    for (auto& word : command)
        argv.push_back(word.data());
    argv.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND,
                                     0644);
    int error = posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

double seconds(const timeval& time) {
    return time.tv_sec + time.tv_usec * 1e-6;
}

} // namespace

Process::Process(const Command& command, const std::filesystem::path& log)
    : name_(std::filesystem::path(command.front()).filename()), log_(log) {
    std::ofstream(log, std::ios::app) << fmt::format("$ {}\n", fmt::join(command, " "));

    int to_child[2];
    int from_child[2];
    if (pipe2(to_child, O_CLOEXEC) != 0 || pipe2(from_child, O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "pipe");
    int error = spawn(pid_, command, to_child[0], from_child[1], log);
    close(to_child[0]);
    close(from_child[1]);
    input_ = to_child[1];
    output_ = from_child[0];
    if (error != 0) {
        close(input_);
        close(output_);
        throw std::system_error(error, std::generic_category(), "cannot run " + command.front());
    }
}

Process::~Process() {
    close_input();
    // SIGTERM comes before SIGKILL so that haloctl can take its daemon and bus down with it.
    for (int signal : {SIGTERM, SIGKILL}) {
        if (!status_) {
            kill(pid_, signal);
            reap(10s);
        }
    }
    close(output_);
}

void Process::write_line(const std::string& line) {
    if (dprintf(input_, "%s\n", line.c_str()) < 0)
        fail("stopped reading its input");
}

std::optional<std::string> Process::read_line(std::chrono::seconds patience) {
    while (unread_.find('\n') == std::string::npos) {
        pollfd readable{output_, POLLIN, 0};
        if (poll(&readable, 1, static_cast<int>(patience / 1ms)) == 0)
            fail(fmt::format("was silent for {} s", patience.count()));
        char buffer[4096];
        ssize_t size = read(output_, buffer, sizeof buffer);
        if (size > 0)
            unread_.append(buffer, size);
        else if (unread_.empty())
            return std::nullopt;
        else
            unread_ += '\n';
    }
    std::string line = unread_.substr(0, unread_.find('\n'));
    unread_.erase(0, line.size() + 1);
    return line;
}

double Process::finish(std::chrono::seconds patience) {
    close_input();
    if (!reap(patience))
        fail(fmt::format("did not exit within {} s", patience.count()));
    if (WIFSIGNALED(*status_))
        fail(fmt::format("died of SIG{}", sigabbrev_np(WTERMSIG(*status_))));
    if (WEXITSTATUS(*status_) != 0)
        fail(fmt::format("exited with status {}", WEXITSTATUS(*status_)));
    return cpu_seconds_;
}

bool Process::reap(std::chrono::seconds patience) {
    auto deadline = std::chrono::steady_clock::now() + patience;
    while (!status_ && std::chrono::steady_clock::now() < deadline) {
        int status = 0;
        rusage usage{};
        if (wait4(pid_, &status, WNOHANG, &usage) == pid_) {
            status_ = status;
            cpu_seconds_ = seconds(usage.ru_utime) + seconds(usage.ru_stime);
        } else {
            std::this_thread::sleep_for(1ms);
        }
    }
    return status_.has_value();
}

void Process::close_input() {
    if (input_ >= 0)
        close(input_);
    input_ = -1;
}

void Process::fail(const std::string& what) const {
    throw std::runtime_error(fmt::format("{} {}; see {}", name_, what, log_.string()));
}

Completed run(const Command& command, const std::filesystem::path& log, std::chrono::seconds patience) {
    Process process(command, log);
    Completed completed;
    while (auto line = process.read_line(patience))
        completed.output += *line + '\n';
    completed.cpu_seconds = process.finish(patience);
    return completed;
}

} // namespace halo::bench
