// Exceptions that are thrown, caught and passed on by new code, with destructors and virtual calls on the
// way.

#include "subject.h"

#include <memory>
#include <stdexcept>
#include <string>
#include <typeinfo>

uint64_t destroyed;

struct Guard {
    uint64_t weight;
    ~Guard() { destroyed = destroyed * 3 + weight; }
};

struct Failure {
    uint64_t value;
};

struct Shape {
    virtual ~Shape() = default;
    [[nodiscard]] virtual uint64_t measure(int question) const = 0;
};

struct Fragile : Shape {
    [[nodiscard]] uint64_t measure(int question) const override {
        const Guard guard{1};
        const uint64_t value = churn(1, question);
        if (question % 16 == 3)
            throw Failure{value};
        if (question % 16 == 7)
            throw std::out_of_range(std::to_string(value));
        return value;
    }
};

std::unique_ptr<Shape> shape;

APART uint64_t work(int question) {
    const Guard guard{2};
    const Shape& measured = *shape;
    const uint64_t sum = churn(0, question) + (typeid(measured) == typeid(Fragile));
    try {
        return sum + measured.measure(question);
    } catch (const Failure& failure) {
        return sum - failure.value;
    }
}

int main() {
    shape = std::make_unique<Fragile>();
    for (int question; (question = ask()) >= 0;) {
        destroyed = 0;
        uint64_t value = 0;
        try {
            value = work(question);
        } catch (const std::logic_error& error) {
            value = std::stoull(error.what());
        }
        answer(question, value + destroyed);
    }
}
