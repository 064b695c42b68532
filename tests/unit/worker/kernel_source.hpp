#pragma once

#include <random>
#include <string>

namespace halo {

/// What every generated kernel is given. The arrays may overlap.
struct KernelArguments {
    int n;
    int m;
    int pitch;
    int flag;
    void* a;
    void* b;
    void* c;
    void** rows;
};

/// No kernel touches an element further than this from the start of an array, given n, m and pitch up to 24.
inline constexpr int kernel_reach = 1400;

/// C source of a random loop nest, `void NAME(struct arguments*)`, over arrays of `element`. It mixes the
/// shapes that the loop passes transform with those that they must refuse.
std::string kernel_source(const std::string& name, const std::string& element, std::mt19937& random);

/// The same for a loop whose iterations use a scratch array or fill a symmetric matrix, or very nearly do.
std::string nearly_parallel_source(const std::string& name, const std::string& element, std::mt19937& random);

/// The same over two-dimensional arrays of the kernel's own, which it copies in and out. LLVM's and Polly's
/// transformations of nests can work out all dependences in those.
std::string matrix_kernel_source(const std::string& name, const std::string& element, std::mt19937& random);

} // namespace halo
