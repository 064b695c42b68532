#include "build/worker.hpp"

#include "base/cpu_time.hpp"
#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/paths.hpp"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>

namespace halo {
namespace {

/// Low enough to yield to programs, but not so low that a full machine never gets its code.
constexpr int niceness = 5;
/// Neither Debian nor systemd hands out this ID, so no other process can trace a worker or read its job.
constexpr uid_t worker_id = 65533;
constexpr Seconds longest_standstill = 10s;

[[noreturn]] void become_worker(pid_t parent, int executable, std::span<int> descriptors,
                                WorkerLimits limits) {
    const auto seconds = static_cast<rlim_t>(std::ceil(limits.cpu.count()));
    const std::pair<int, rlim_t> caps[] = {{RLIMIT_CPU, seconds},
                                           {RLIMIT_DATA, limits.memory},
                                           {RLIMIT_FSIZE, Worker::max_message_size},
                                           {RLIMIT_CORE, 0}};
    bool ready = setpriority(PRIO_PROCESS, 0, niceness) == 0;
    for (const auto& [resource, most] : caps) {
        const rlimit limit{most, most};
        ready = ready && setrlimit(resource, &limit) == 0;
    }
    executable = fcntl(executable, F_DUPFD, static_cast<int>(descriptors.size()));
    for (int& fd : descriptors)
        fd = fcntl(fd, F_DUPFD, static_cast<int>(descriptors.size()));
    for (int target = 0; const int fd : descriptors)
        ready = ready && dup2(fd, target++) >= 0;
    ready = ready && close_range(descriptors.size(), ~0U, CLOSE_RANGE_CLOEXEC) == 0 &&
            setgroups(0, nullptr) == 0 && setresgid(worker_id, worker_id, worker_id) == 0 &&
            setresuid(worker_id, worker_id, worker_id) == 0;
    // A change of user clears the death signal, so that comes after.
    if (ready && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) {
        const char* arguments[] = {Worker::program_name, nullptr};
        const char* environment[] = {nullptr};
        fexecve(executable, const_cast<char**>(arguments), const_cast<char**>(environment));
    }
    _exit(127);
}

/// Opened once, so that an upgrade cannot pair this halod with another release's worker. The worker's user
/// may not be able to reach the installation's directory anyway.
const auto& parts() {
    static const struct {
        Descriptor executable = Descriptor::open(installed_part(Worker::program_name));
        Descriptor harness = Descriptor::open(installed_part("harness.bc"));
    } opened;
    return opened;
}

} // namespace

std::string Worker::build_digest() {
    const auto of = [](const Descriptor& file) {
        return digest(read_file(fmt::format("/proc/self/fd/{}", file.get())));
    };
    return of(parts().executable) + of(parts().harness);
}

std::string Worker::source_digest() {
    return digest(
#include "worker_source.inc"
    );
}

Worker::Worker(const Job& job, const Descriptor& program, WorkerLimits limits, std::span<const int> further)
    : output_(Descriptor::in_memory("halo-result")), limits_(limits) {
    const auto& [executable, harness] = parts();
    const pid_t parent = getpid();
    const Descriptor input = Descriptor::in_memory("halo-job", encode(job));
    const Descriptor silence = Descriptor::open("/dev/null", O_WRONLY);
    std::vector descriptors{input.get(), output_.get(), silence.get(), program.get(), harness.get()};
    descriptors.insert(descriptors.end(), further.begin(), further.end());
    pid_ = check(fork(), "start a worker");
    if (pid_ == 0)
        become_worker(parent, executable.get(), descriptors, limits);
    process_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
}

Worker::~Worker() {
    if (pid_ != 0) {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
}

std::optional<JobResult> Worker::result(Time now) {
    int status = 0;
    rusage usage{};
    if (wait4(pid_, &status, WNOHANG, &usage) != pid_) {
        const Seconds used = cpu_time();
        if (std::exchange(seen_cpu_time_, used) != used || held_ || !progressed_)
            progressed_ = now;
        return now > *progressed_ + longest_standstill
                   ? std::optional(JobResult{.error = "the compiler hung"})
                   : std::nullopt;
    }
    pid_ = 0;
    final_cpu_time_ = cpu_time_of(usage);
    try {
        if (WIFSIGNALED(status) && final_cpu_time_ >= 0.95 * limits_.cpu)
            throw Error("the compiler took more than {:.0f} s", limits_.cpu.count());
        // A failed allocation ends it by one signal or another.
        if (WIFSIGNALED(status) && 1024.0 * usage.ru_maxrss >= 0.9 * limits_.memory)
            throw Error("the compiler took more than the {} MiB that budget.memory leaves it",
                        limits_.memory >> 20);
        has_crashed_ = status != 0;
        if (WIFSIGNALED(status))
            throw Error("the compiler crashed ({})", strsignal(WTERMSIG(status)));
        if (WEXITSTATUS(status) != 0)
            throw Error("the compiler exited with status {}", WEXITSTATUS(status));
        check(lseek(output_.get(), 0, SEEK_SET), "rewind a worker's answer");
        return decode<JobResult>(output_.read_all(max_message_size));
    } catch (const Error& error) {
        return JobResult{.error = error.what()};
    }
}

Seconds Worker::cpu_time() const {
    return pid_ == 0 ? final_cpu_time_ : cpu_time_of(pid_).value_or(final_cpu_time_);
}

void Worker::hold(bool held) {
    if (pid_ != 0 && std::exchange(held_, held) != held)
        kill(pid_, held ? SIGSTOP : SIGCONT);
}

} // namespace halo
