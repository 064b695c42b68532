// Pages that fault on purpose. The handler counts each fault, so a load or store that new code adds, drops or
// moves out of its branch changes the answer.

#include "subject.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

// A multiple of every size of page.
enum { PAGE = 64 << 10, WORDS = PAGE / 8 };

static uint64_t* page; // a guard page follows it
static volatile uint64_t faults;

static void on_fault(int number) {
    faults += number;
    mprotect(page + WORDS, PAGE, PROT_READ | PROT_WRITE);
}

/// Its second field lies on the guard page.
struct Straddler {
    uint64_t enabled;
    uint64_t step;
};

APART uint64_t walk(const uint64_t* words, const struct Straddler* setting, uint64_t* out, int count) {
    uint64_t sum = churn(1, count);
    for (const uint64_t* word = words; *word != 0; ++word)
        sum += *word;
    for (int i = 0; i < count; ++i) {
        if (setting->enabled)
            sum += setting->step;
        if (words[i % 8] == 99)
            out[i % 8] = sum;
    }
    return sum;
}

uint64_t work(int question) {
    faults = 0;
    const struct Straddler* setting = (const struct Straddler*)(page + WORDS - 1);
    uint64_t sum = churn(0, question) + walk(page + WORDS - 100 - question, setting, page + WORDS, 300);
    if (question % ROUND == 0) {
        page[WORDS + 1] = sum;
        atomic_signal_fence(memory_order_seq_cst);
        sum += page[WORDS + 1];
        mprotect(page + WORDS, PAGE, PROT_NONE);
    }
    return sum + faults;
}

int main(void) {
    page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < WORDS - 1; ++i)
        page[i] = 100 + i;
    mprotect(page + WORDS, PAGE, PROT_NONE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    serve_with(work);
}
