#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/// The bytes that this process has mapped.
static inline rlim_t address_space(void) {
    char pages[64] = "";
    FILE* file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(pages, sizeof pages, file) || fclose(file))
        abort();
    return strtoul(pages, NULL, 10) * getpagesize();
}
