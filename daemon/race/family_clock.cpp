#include "race/family_clock.hpp"

#include "base/threads.hpp"
#include "target/memory.hpp"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace halo {

FamilyClock::FamilyClock(std::span<const pid_t> processes) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.inherit = attributes.remove_on_exec = 1;
    // A thread that began after its maker had a counter would count twice, so all are listed first.
    std::vector<pid_t> threads;
    for (const pid_t process : processes)
        std::ranges::copy(threads_of(process), std::back_inserter(threads));
    threads.resize(std::min(threads.size(), most_threads));
    for (const pid_t thread : threads) {
        const int counter = syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (counter >= 0 || errno != ESRCH)
            counters_.emplace_back(check(counter, "measure its CPU time"));
    }
    if (counters_.empty())
        throw OutOfReach();
}

Seconds FamilyClock::read() const {
    std::uint64_t total = 0;
    for (const Descriptor& counter : counters_)
        if (std::uint64_t count = 0; ::read(counter.get(), &count, sizeof count) == sizeof count)
            total += count;
    return std::chrono::nanoseconds(total);
}

} // namespace halo
