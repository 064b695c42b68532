// Unwinds wherever that is known to work in a plain program: in its own malloc, under that one's lock; in a
// timer's handler, which interrupts new code and throws alike; and in the children of forks, while another
// thread throws. It ends with a failure if a backtrace is cut short, and hangs if anything takes a lock
// twice.

#include "../subject.h"

#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

extern "C" void* libc_malloc(std::size_t size) asm("__libc_malloc");

namespace {

std::atomic_flag heap_lock;
thread_local bool is_profiled;
thread_local bool is_working;
int whole_depth;

APART int depth() {
    int frames = 0;
    _Unwind_Backtrace(
        [](_Unwind_Context*, void* count) { return ++*static_cast<int*>(count), _URC_NO_REASON; }, &frames);
    return frames;
}

APART void refuse(uint64_t value) {
    throw value;
}

APART uint64_t work(int question) {
    const uint64_t value = churn(0, question);
    if (question % ROUND == 0)
        refuse(value);
    return value;
}

/// The handler's frames and the signal's lie on top of the thread's own.
void on_timer(int) {
    if (is_profiled && depth() <= whole_depth && is_working)
        _exit(3);
}

uint64_t work_or_catch(int question) try { return work(question); } catch (uint64_t value) {
    return ~value;
}

uint64_t serve(int question) {
    whole_depth = depth();
    is_working = question % ROUND != 0;
    const uint64_t value = work_or_catch(question);
    is_working = false;
    void* volatile block = std::malloc(32);
    std::free(block);
    if (question % ROUND != 1)
        return value;
    if (fork() == 0)
        _exit(work(question) != value);
    int status = 1;
    wait(&status);
    return value + status;
}

} // namespace

extern "C" void* malloc(std::size_t size) {
    while (is_profiled && heap_lock.test_and_set()) {
    }
    if (is_profiled) {
        depth();
        heap_lock.clear();
    }
    return libc_malloc(size);
}

int main() {
    work_or_catch(0);
    std::thread([] {
        for (;; usleep(100))
            try {
                refuse(0);
            } catch (uint64_t) { // NOLINT(bugprone-empty-catch)
            }
    }).detach();
    is_profiled = true;
    std::signal(SIGPROF, on_timer);
    const itimerval often{{0, 1000}, {0, 1000}};
    setitimer(ITIMER_PROF, &often, nullptr);
    serve_with(serve);
    _exit(0);
}
