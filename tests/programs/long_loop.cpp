// All work is in one loop, which ends only when the test says so. The phase then chooses its exit, and the
// values that it carries out make the exit status.

#include "subject.h"

#include <pthread.h>

#include <stdexcept>
#include <string_view>
#include <thread>

namespace {

struct Stop {
    bool consistent;
};

APART void stop(int phase, bool consistent) {
    if (phase == 2)
        throw Stop{consistent};
}

/// Returns 10 plus the phase if what the loop carried is right.
inline __attribute__((always_inline)) int loop() {
    uint64_t laps = 0;
    uint64_t squares = 0;
    double halves = 0;
    int phase = 0;
    try {
        while (true) {
            const int question = ask();
            if (question < 0 && phase == 0)
                break;
            if (question < 0) {
                stop(phase, halves * 2 == static_cast<double>(laps));
                return squares == laps * laps ? 11 : 1;
            }
            phase = question / ROUND;
            answer(question, churn(0, question));
            squares += 2 * laps++ + 1;
            halves += 0.5;
        }
    } catch (const std::exception&) {
        return 2;
    } catch (const Stop& stopped) {
        return stopped.consistent && squares == laps * laps ? 12 : 3;
    }
    return squares == laps * laps && halves * 2 == static_cast<double>(laps) ? 10 : 4;
}

void* body(void* status) {
    *static_cast<int*>(status) = loop();
    return nullptr;
}

} // namespace

int main(int, char** argv) {
    const std::string_view where = argv[1];
    int status = 0;
    if (where == "main") {
        status = loop();
    } else if (where == "pthread") {
        pthread_t thread;
        pthread_create(&thread, nullptr, body, &status);
        pthread_join(thread, nullptr);
    } else {
        std::thread([&] { status = loop(); }).join();
    }
    return status;
}
