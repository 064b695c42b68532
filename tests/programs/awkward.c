// Functions that do unusual things. With an argument, each of those that cannot be recompiled is a root.
// Without, one root calls them all.

#include "subject.h"

#include <alloca.h>
#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __aarch64__
#define NAMING_ASSEMBLY "adrp x9, divisor\nldr x9, [x9, :lo12:divisor]\nadd %0, %0, x9"
#define SPARE_REGISTER "x9"
#define PLAIN_ASSEMBLY "dmb ish"
#define CHECKSUM_FEATURE "crc"
#define CHECKSUM __builtin_arm_crc32cd
#else
#define NAMING_ASSEMBLY "addq divisor(%%rip), %0"
#define SPARE_REGISTER "cc"
#define PLAIN_ASSEMBLY "rolq $13, %0"
#define CHECKSUM_FEATURE "sse4.2"
#define CHECKSUM __builtin_ia32_crc32di
#endif

// Sites 1 to 6 must stay in the original code.

static const void* threaded[2];

APART uint64_t stored_labels(int question) {
    if (!threaded[0]) {
        threaded[0] = &&even;
        threaded[1] = &&odd;
    }
    uint64_t value = churn(1, question);
    goto* threaded[question % 2];
even:
    value *= 3;
odd:
    return value + 1;
}

APART uint64_t return_address(int question) {
    return churn(2, question) + (__builtin_return_address(0) != NULL);
}

APART uint64_t spawns(int question) {
    int status = 0;
    if (question % ROUND == 0) {
        if (vfork() == 0) // NOLINT(bugprone-unsafe-functions)
            _exit(7);
        wait(&status);
    }
    return churn(3, question) + status;
}

APART uint64_t named_assembly(int question) {
    uint64_t value = churn(4, question);
    __asm__(NAMING_ASSEMBLY : "+r"(value) : : SPARE_REGISTER);
    return value;
}

typedef double Wide __attribute__((vector_size(32)));

// Without AVX, the result comes back in two registers.
APART Wide doubled(Wide value) {
    return value + value;
}

APART uint64_t wide_vector(int question) {
    const Wide result = doubled((Wide){1, 2, 3, question});
    return churn(5, question) + (uint64_t)(result[0] + result[3]);
}

// The loader answers by where the call comes from.
APART uint64_t next_symbol(int question) {
    return churn(6, question) + (dlsym(RTLD_NEXT, "getpid") == (void*)getpid);
}

// The rest get new code, at sites 8 and up.

APART uint64_t variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    uint64_t sum = 0;
    while (count--)
        sum += churn(8, va_arg(list, int)) + (uint64_t)va_arg(list, double);
    va_end(list);
    return sum;
}

APART uint64_t plain_assembly(int question) {
    uint64_t value = churn(9, question);
    __asm__(PLAIN_ASSEMBLY : "+r"(value));
    return value;
}

APART __attribute__((target(CHECKSUM_FEATURE))) uint64_t targeted(int question) {
    return CHECKSUM(1, churn(10, question));
}

APART uint64_t jumps_back(int question) {
    jmp_buf again;
    volatile uint64_t value = question;
    if (setjmp(again) != 0)
        return value;
    value = churn(11, value);
    longjmp(again, 1);
}

APART uint64_t grows_its_frame(int question) {
    volatile uint64_t* first = alloca(8 + 512 * (question % 16));
    *first = churn(12, question);
    for (int size = 1; size < 4; ++size) {
        volatile uint64_t array[size * question + 1];
        array[size * question] = *first;
        *first += array[size * question];
    }
    return *first;
}

static uint64_t (*const awkward[])(int) = {stored_labels, return_address, spawns, named_assembly,
                                           wide_vector,   next_symbol,    NULL};

uint64_t work(int question) {
    uint64_t sum = churn(0, question) + variadic(1, question, 2.5) + plain_assembly(question) +
                   targeted(question) + jumps_back(question) + grows_its_frame(question);
    for (int i = 0; awkward[i]; ++i)
        sum = sum * 3 + awkward[i](question);
    return sum;
}

int main(int argc, char** argv) {
    (void)argv;
    if (argc > 1)
        serve_each(awkward);
    else
        serve_with(work);
}
