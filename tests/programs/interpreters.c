// Three kinds of interpreter, of which the argument picks one. Each is entered once, and runs its script
// until there are no more questions.

#include "subject.h"

#include <string.h>

#define TEN(DO, n) DO(n##0) DO(n##1) DO(n##2) DO(n##3) DO(n##4) DO(n##5) DO(n##6) DO(n##7) DO(n##8) DO(n##9)
#define OPERATIONS(DO) TEN(DO, 1) TEN(DO, 2) TEN(DO, 3) TEN(DO, 4) TEN(DO, 5)
#define MIX(n) mix(value ^ value >> (n) % 31, n)

enum { FIRST = 10, OPERATION_COUNT = 50, NEXT_QUESTION = FIRST + OPERATION_COUNT, SCRIPT = 2000 };

static unsigned char script[SCRIPT + 1];

/// It is weak, so only new code inlines it.
__attribute__((weak)) uint64_t mix(uint64_t value, uint64_t step) {
    return (value + (step << 40)) / divisor * 0x9e3779b97f4a7c15 + value;
}

/// Returns the next question, after the answer to the last.
APART int go_on(int question, uint64_t value) {
    for (int i = 0; i < 3 + question % 2; ++i)
        value = value * 31 + i;
    if (question >= 0)
        answer(question, value);
    return ask();
}

#define LABEL(n) &&operation##n,
#define HANDLER(n)                                                                                           \
    operation##n : value = MIX(n##UL);                                                                       \
    goto* labels[*next++ - FIRST];

int by_labels(int question) {
    static const void* const labels[] = {OPERATIONS(LABEL) && next_question};
    uint64_t value;
    const unsigned char* next;
start:
    value = question + witness(0);
    next = script;
    goto* labels[*next++ - FIRST];
    OPERATIONS(HANDLER)
next_question:
    question = go_on(question, value);
    if (question >= 0)
        goto start;
    return 7;
}

#define CASE(n)                                                                                              \
    case n:                                                                                                  \
        value = MIX(n##UL);                                                                                  \
        break;

int by_switch(int question) {
    uint64_t value = question;
    for (const unsigned char* next = script;;) {
        switch (*next++) {
            OPERATIONS(CASE)
        default:
            question = go_on(question, value);
            if (question < 0)
                return 7;
            value = question + witness(0);
            next = script;
        }
    }
}

struct Machine {
    uint64_t value;
    int question;
    struct Operation* first;
};

struct Operation {
    struct Operation* (*run)(struct Operation*, struct Machine*);
};

static struct Operation* compute(struct Operation* self, struct Machine* machine) {
    uint64_t value = machine->value;
    for (int i = 0; i < 20; ++i)
        value = MIX(7UL);
    machine->value = value;
    return self + 1;
}

static struct Operation* finish(struct Operation* self, struct Machine* machine) {
    (void)self;
    machine->question = go_on(machine->question, machine->value);
    // It has no gate, so only a new copy of the loop leads to a new copy of it.
    machine->value = machine->question + witness(0);
    return machine->question < 0 ? 0 : machine->first;
}

int by_calls(struct Machine* machine) {
    for (struct Operation* operation = machine->first; (operation = operation->run(operation, machine));)
        ;
    return 7;
}

struct Operation operations[] = {{compute}, {compute}, {compute}, {compute}, {finish}};
// Through these, no other file can tell that the functions are entered just once.
int (*volatile interpreters[])(int) = {by_labels, by_switch};
int (*volatile threaded)(struct Machine*) = by_calls;

int run(const char* kind) {
    for (int at = 0; at < SCRIPT; ++at)
        script[at] = FIRST + at * 7 % OPERATION_COUNT;
    script[SCRIPT] = NEXT_QUESTION;
    const int first = ask();
    if (strcmp(kind, "calls") != 0)
        return interpreters[strcmp(kind, "switch") == 0](first);
    return threaded(&(struct Machine){first, first, operations});
}

int main(int count, char** arguments) {
    return run(arguments[count - 1]) != 7;
}
