#pragma once

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>

#define REQUIRE_ROOT()                                                                                       \
    if (geteuid() != 0)                                                                                      \
    GTEST_SKIP() << "needs root"

namespace halo {

/// A process that lives no longer than this object. It is ready once it has written to standard output.
class Child {
public:
    explicit Child(const std::function<void()>& body) {
        std::array<int, 2> ends{};
        check(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
        const Descriptor output(ends[0]);
        pid_ = check(fork(), "fork");
        if (pid_ == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            dup2(ends[1], STDOUT_FILENO);
            body();
            _exit(0);
        }
        close(ends[1]);
        char byte = 0;
        if (read(output.get(), &byte, 1) != 1)
            throw Error("the child ended before it was ready");
    }
    Child(const char* program, const char* mode) : Child([=] { execl(program, program, mode, nullptr); }) {}
    Child(const Child&) = delete;
    ~Child() { end(); }

    static void ready() { std::ignore = write(STDOUT_FILENO, "", 1); }

    [[nodiscard]] pid_t pid() const { return pid_; }

    void end() {
        if (std::exchange(ended_, true))
            return;
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }

private:
    pid_t pid_ = 0;
    bool ended_ = false;
};

} // namespace halo
