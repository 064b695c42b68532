// What linked.c gives to the kernels of write-linked.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { most_elements = 72 };

struct values {
    float f[most_elements];
    double d[most_elements];
    long double l[most_elements];
    int64_t whole[most_elements];
};

struct call {
    int n;
    int setting; // from 1 to 9
    void *cell, *same_cell;
    struct values a, b, out;
};

struct kernel {
    const char* name;
    void (*volatile run)(struct call*);
};

extern const struct kernel kernels[];

// The compiler may choose which NaN an operation yields, so no kernel looks at the sign or the bits of one.
#define NUMBER(value)                                                                                        \
    ({                                                                                                       \
        const __auto_type number = (value);                                                                  \
        number == number ? number : 1;                                                                       \
    })

// A value that fits the integer type to which a kernel converts it.
#define WITHIN(low, high, value)                                                                             \
    ({                                                                                                       \
        const __auto_type within = (value);                                                                  \
        within >= (low) && within <= (high) ? within : 1;                                                    \
    })
