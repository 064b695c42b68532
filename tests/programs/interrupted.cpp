// All work is done in a timer's handler, while the thread that it interrupts throws without a pause.

#include "subject.h"

#include <csignal>
#include <ctime>

namespace {

timer_t timer;
volatile std::sig_atomic_t ended;

void arm() {
    const itimerspec once{.it_value = {.tv_nsec = 50'000}};
    timer_settime(timer, 0, &once, nullptr);
}

APART uint64_t work(int question) {
    return churn(0, question);
}

void on_timer(int) {
    for (int i = 0; i < 32; ++i) {
        const int question = ask();
        ended = question < 0;
        if (ended)
            return;
        answer(question, work(question));
    }
    arm();
}

} // namespace

int main() {
    std::signal(SIGUSR1, on_timer);
    sigevent event{.sigev_signo = SIGUSR1};
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    arm();
    int caught = 0;
    while (!ended) {
        try {
            throw 1;
        } catch (int thrown) {
            caught = thrown;
        }
    }
    return caught > 1;
}
