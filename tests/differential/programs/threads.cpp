// Threads that throw through new code while it is swapped. The answers go to standard output. The status is 1
// with an argument, unless some calls came from code that lies past the file's own.

#include <atomic>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

extern "C" char etext;

namespace {

std::atomic<unsigned> calls_from_new_code;
thread_local unsigned long destroyed;

// It reads its return address, so Halo never copies it.
[[gnu::noinline]] void note_caller() {
    if (__builtin_return_address(0) > &etext)
        ++calls_from_new_code;
}

struct Guard {
    unsigned long weight;
    ~Guard() { destroyed = destroyed * 3 + weight; }
};

} // namespace

struct Rule {
    virtual ~Rule() = default;
    [[nodiscard]] virtual unsigned long apply(unsigned long value) const = 0;
};

struct Fold : Rule {
    unsigned long modulus;

    explicit Fold(unsigned long modulus) : modulus(modulus) {}
    [[nodiscard]] unsigned long apply(unsigned long value) const override {
        unsigned long sum = 0;
        for (; value != 0; value /= modulus)
            sum = sum * 31 + value % modulus;
        return sum;
    }
};

struct Picky : Rule {
    [[nodiscard]] unsigned long apply(unsigned long value) const override {
        const Guard guard{value};
        if (value % 5 == 0)
            throw std::range_error("a multiple of five");
        return value * value + 1;
    }
};

using Rules = std::vector<std::unique_ptr<Rule>>;

[[gnu::noinline]] unsigned long apply_all(const Rules& rules, unsigned long value) {
    const Guard guard{1};
    note_caller();
    for (const auto& rule : rules)
        value += rule->apply(value);
    return value;
}

int main(int argc, char**) {
    std::vector<unsigned long> answers(4);
    std::vector<std::thread> threads;
    threads.reserve(answers.size());
    for (unsigned long& answer : answers) {
        threads.emplace_back([&answer, modulus = 7 + threads.size()] {
            Rules rules;
            rules.push_back(std::make_unique<Fold>(modulus));
            rules.push_back(std::make_unique<Picky>());
            for (unsigned long question = 0; question < 20'000; ++question) {
                try {
                    answer = answer * 7 + apply_all(rules, question);
                } catch (const std::range_error&) {
                    answer += destroyed;
                }
            }
        });
    }
    for (std::thread& thread : threads)
        thread.join();
    for (const unsigned long answer : answers)
        std::printf("%lx\n", answer);
    return argc > 1 && calls_from_new_code == 0 ? 1 : 0;
}
