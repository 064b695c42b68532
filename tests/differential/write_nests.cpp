// Usage: write-nests SEED. Prints the kernels that nests.c runs.

#include "tests/unit/worker/kernel_source.hpp"

#include <fmt/core.h>

int main(int argc, char** argv) {
    using namespace halo;
    const char* const elements[] = {"double", "float",         "unsigned",
                                    "double", "unsigned char", "unsigned long"};
    const unsigned long seed = std::stoul(argc > 1 ? argv[1] : "0");
    const char* const element = elements[seed % std::size(elements)];
    std::mt19937 random(seed);
    std::string names;
    for (int number = 0; number < 12; ++number) {
        const std::string name = fmt::format("kernel{}", number);
        fmt::print("{}", (number % 2 ? matrix_kernel_source : kernel_source)(name, element, random));
        names += fmt::format("(void (*)(void*)){}, ", name);
    }
    fmt::print("void (*const kernels[])(void*) = {{{}0}};\n", names);
    fmt::print("const int reach = {};\n", kernel_reach);
    fmt::print("const int element_size = sizeof({0}), is_integer = ({0})0.5 == 0;\n", element);
}
