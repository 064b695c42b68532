#pragma once

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

namespace halo {

// Accounts that every Debian system has.
inline constexpr uid_t alice = 1;
inline constexpr uid_t mallory = 65534;

/// Runs a function in a process of an unprivileged user, which ends with this object.
class Child {
public:
    Child(uid_t uid, const std::function<std::string()>& body) : pid_(check(fork(), "fork")) {
        if (pid_ != 0)
            return;
        std::string text;
        try {
            if (geteuid() == 0)
                check(setgroups(0, nullptr) | setresgid(uid, uid, uid) | setresuid(uid, uid, uid),
                      "change user");
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            prctl(PR_SET_DUMPABLE, 1);
            text = body();
        } catch (const std::exception& error) {
            text = error.what();
        }
        output_.write_all(text);
        _exit(0);
    }
    Child(const Child&) = delete;
    ~Child() {
        if (pid_ != 0 && kill(pid_, SIGKILL) == 0)
            waitpid(pid_, nullptr, 0);
    }

    [[nodiscard]] bool is_running() const { return waitpid(pid_, nullptr, WNOHANG) == 0; }

    /// What the function returned or threw.
    std::string result() {
        int status = 0;
        waitpid(std::exchange(pid_, 0), &status, 0);
        lseek(output_.get(), 0, SEEK_SET);
        return WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : output_.read_all(1 << 20);
    }

private:
    Descriptor output_ = Descriptor::in_memory("output");
    pid_t pid_;
};

} // namespace halo
