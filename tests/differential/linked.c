// Runs the kernels of write-linked, and prints each of their results exactly. The settings stay the same for
// a while and then change, so new code both meets and misses the values that it was compiled for. With
// CHANGES_MODES, the same goes for the rounding mode and for flushing to zero.
//
// With an argument, it does all that in one child after another until a file of that name exists, and prints
// only a checksum of each kernel's results.

#include "linked.h"
#include "../programs/modes.h"
#include "lap.h"

#include <fenv.h>
#include <float.h>
#include <sys/wait.h>
#include <unistd.h>

enum flavour { ordinary, zeros_above, zeros_below, halves, awkward, flavours };

static uint64_t state;

static int driver_below(int limit) {
    return (int)(lap_random(&state) % limit);
}

static long double driver_real(enum flavour flavour) {
    static const long double extremes[] = {0,       INFINITY, NAN,     FLT_MIN / 8, DBL_MIN / 8, DBL_MIN,
                                           FLT_MAX, DBL_MAX,  0x1p31L, 0x1p63L,     1,           0x1p24L + 1};
    const int sign = driver_below(2) ? 1 : -1;
    const long double magnitude = lap_random(&state) * 0x1p-61L;
    switch (flavour) {
    case zeros_above:
        return driver_below(4) ? -magnitude : sign * 0.0L;
    case zeros_below:
        return driver_below(4) ? magnitude : sign * 0.0L;
    case halves:
        return sign * (driver_below(12) / 2.0L);
    case awkward:
        return sign *
               (driver_below(4) ? magnitude : extremes[driver_below(sizeof extremes / sizeof *extremes)]);
    default:
        return sign * magnitude;
    }
}

static void driver_fill(struct values* values, enum flavour flavour) {
    static const int64_t edges[] = {0, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    for (int i = 0; i < most_elements; i++) {
        values->l[i] = driver_real(flavour);
        values->d[i] = (double)values->l[i];
        values->f[i] = (float)values->l[i];
        const uint64_t any = lap_random(&state);
        values->whole[i] =
            (int64_t)(driver_below(2) ? any >> driver_below(64) : edges[any % 5] + any % 7 - 3);
    }
}

static void driver_run(const struct kernel* kernel, struct call* call, int mode) {
#ifdef CHANGES_MODES
    static const int roundings[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    fesetround(roundings[mode]);
    if (mode == 4)
        set_mode(MODE_FLUSH_ALL);
    kernel->run(call);
    fesetenv(FE_DFL_ENV);
#else
    (void)mode;
    kernel->run(call);
#endif
}

// Leaves out what is still +0.
static void driver_print(const char* name, int number, const struct values* out) {
    for (int i = 0; i < most_elements; i++) {
        const long double reals[] = {out->f[i], out->d[i], out->l[i]};
        for (int type = 0; type < 3; type++)
            if (reals[type] != 0 || signbit(reals[type]))
                printf("%s, call %d: %c[%d] = %La\n", name, number, "fdl"[type], i,
                       isnan(reals[type]) ? NAN : reals[type]);
        if (out->whole[i] != 0)
            printf("%s, call %d: whole[%d] = %" PRIx64 "\n", name, number, i, out->whole[i]);
    }
}

static uint64_t driver_sum(uint64_t sum, const struct values* out) {
    enum { bytes_of_long_double = 10 };
    for (int i = 0; i < most_elements; i++) {
        const long double reals[] = {out->f[i], out->d[i], out->l[i]};
        for (int type = 0; type < 3; type++)
            sum = isnan(reals[type]) ? sum + 1 : lap_checksum(sum, &reals[type], bytes_of_long_double);
    }
    return lap_checksum(sum, out->whole, sizeof out->whole);
}

static void driver_lap(bool sums) {
    static struct call call;
    call.cell = call.same_cell = calloc(1, sizeof(long double));
    for (const struct kernel* kernel = kernels; kernel->name; kernel++) {
        // A kernel gets the same input whichever others there are.
        state = lap_checksum(0, kernel->name, strlen(kernel->name));
        const int n = most_elements - driver_below(24), setting = 1 + driver_below(9), mode = driver_below(5);
        uint64_t sum = 0;
        for (int number = 0; number < 160; number++) {
            const bool changes = number > 20 && driver_below(3) == 0;
            call.n = changes ? driver_below(most_elements + 1) : n;
            call.setting = changes ? 1 + driver_below(9) : setting;
            const enum flavour flavour = driver_below(flavours);
            driver_fill(&call.a, flavour);
            driver_fill(&call.b, flavour);
            memset(&call.out, 0, sizeof call.out);
            driver_run(kernel, &call, changes ? driver_below(5) : mode);
            if (sums)
                sum = driver_sum(sum, &call.out);
            else
                driver_print(kernel->name, number, &call.out);
        }
        if (sums)
            printf("%s, calls: %" PRIx64 "\n", kernel->name, sum);
    }
    free(call.cell);
}

int main(int count, char** arguments) {
    int status = 0;
    while (count > 1 && fork() != 0)
        if (wait(&status) < 0 || status != 0 || access(arguments[1], F_OK) == 0)
            return status != 0;
    driver_lap(count > 1);
}
