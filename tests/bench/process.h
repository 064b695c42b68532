#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <sys/types.h>
#include <vector>

namespace halo::bench {

using Command = std::vector<std::string>;

inline Command operator+(Command left, const Command& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

/// A child with pipes to its standard input and output; its standard error is appended to a log.
/// Failures are thrown, and the child never outlives the object.
class Process {
public:
    Process(const Command& command, const std::filesystem::path& log);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    void write_line(const std::string& line);

    /// Nothing at the end of the output.
    std::optional<std::string> read_line(std::chrono::seconds patience);

    /// Ends the input and waits for a successful exit. Gives the CPU seconds of the child and its children.
    double finish(std::chrono::seconds patience);

private:
    bool reap(std::chrono::seconds patience);
    void close_input();
    [[noreturn]] void fail(const std::string& what) const;

    std::string name_;
    std::filesystem::path log_;
    pid_t pid_ = -1;
    int input_ = -1;
    int output_ = -1;
    std::string unread_;
    std::optional<int> status_;
    double cpu_seconds_ = 0;
};

struct Completed {
    std::string output;
    double cpu_seconds = 0;
};

Completed run(const Command& command, const std::filesystem::path& log, std::chrono::seconds patience);

} // namespace halo::bench
