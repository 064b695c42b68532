// A generator whose frame is made by one version of the code and resumed by another.

#include "subject.h"

#include <coroutine>

struct Generator {
    struct promise_type {
        uint64_t value = 0;

        Generator get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(uint64_t next) {
            value = next;
            return {};
        }
        void return_void() {}
        void unhandled_exception() { throw; }
    };

    uint64_t next() const {
        handle.resume();
        return handle.promise().value;
    }

    std::coroutine_handle<promise_type> handle;
};

int current;

APART Generator values() {
    while (true)
        co_yield churn(1, current);
}

Generator lasting = values();

uint64_t work(int question) {
    current = question;
    const Generator fresh = values();
    const uint64_t sum = churn(0, question) + 3 * lasting.next() + fresh.next();
    fresh.handle.destroy();
    return sum;
}

int main() {
    serve_with(work);
}
