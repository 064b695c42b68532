// A plugin that brings C++ exceptions into a C program.

#include <cstdint>

extern "C" void throw_value(std::uint64_t value) {
    throw value;
}

extern "C" std::uint64_t catch_value(void (*call)()) {
    try {
        call();
    } catch (std::uint64_t value) {
        return value;
    }
    return 0;
}
