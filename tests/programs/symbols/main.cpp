#include "symbols.hpp"

extern "C" uint64_t old_versioned(uint64_t seed);
asm(".symver old_versioned, versioned@ONE");

[[gnu::target_clones("default", "sse4.2")]] uint64_t cloned(uint64_t seed) {
    return __builtin_popcountll(seed);
}

uint64_t work(int question) {
    uint64_t sum = churn(0, question);
    shared_static() = copied = sum;
    try {
        sum += library(question);
    } catch (const Derived& thrown) {
        sum += thrown.value;
    }
    sum += shared_static() + copied + (library_sees == chosen);
    sum += versioned(sum) ^ old_versioned(sum) ^ chosen(sum) ^ preloaded(sum) ^ cloned(sum);
    return sum + (dynamic_cast<Derived*>(&made_by_library()) != nullptr);
}

int main() {
    serve_with(work);
}
