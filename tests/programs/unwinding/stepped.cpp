// In phase 1, a throw through a clean-up is stepped. Only new code does that, since whether the build's own
// frames survive it is a matter of luck.

#include "../subject.h"

extern "C" {
void step_new_code();
/// Returns how many backtraces have lost their way.
uint64_t stop_stepping();
}

namespace {

volatile uint64_t cleaned;

struct Guard {
    ~Guard() { cleaned = cleaned + 1; }
};

} // namespace

APART uint64_t refuse(int question) {
    const uint64_t sum = churn(2, question);
    if (question == ROUND)
        step_new_code();
    if (question % 16 == 0)
        throw question;
    return sum;
}

APART uint64_t clean_up(int question) {
    const Guard guard;
    return churn(1, question) + refuse(question);
}

APART uint64_t work(int question) {
    const uint64_t sum = churn(0, question);
    try {
        return sum + clean_up(question);
    } catch (int) {
        return sum + stop_stepping();
    }
}

int main() {
    serve_with(work);
}
