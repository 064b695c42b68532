#include "worker/extract/intrinsics.hpp"

#include <llvm/ADT/STLExtras.h>

using namespace llvm;

namespace halo::worker {
namespace {

// Each stands also for the names that go on after a dot.
// clang-format off
constexpr StringRef general[] = {
    // Integers
    "abs", "bitreverse", "bswap", "ctlz", "ctpop", "cttz", "fshl", "fshr", "ptrmask", "sadd", "scmp", "smax", "smin",
    "smul", "sshl", "ssub", "uadd", "ucmp", "umax", "umin", "umul", "ushl", "usub",
    // Floats, exact or pinned
    "arithmetic.fence", "canonicalize", "ceil", "copysign", "fabs", "floor", "fma", "fmuladd", "fptosi.sat",
    "fptoui.sat", "frexp", "get.rounding", "is.fpclass", "ldexp", "llrint", "llround", "lrint", "lround", "maximum",
    "maximumnum", "maxnum", "minimum", "minimumnum", "minnum", "modf", "nearbyint", "rint", "round", "roundeven",
    "sqrt", "trunc",
    // Calls of libm
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp10", "exp2", "log", "log10", "log2", "pow", "powi",
    "sin", "sincos", "sinh", "tan", "tanh",
    // Vectors
    "masked", "vector.extract", "vector.insert", "vector.reduce.add", "vector.reduce.and", "vector.reduce.fadd",
    "vector.reduce.fmul", "vector.reduce.mul", "vector.reduce.or", "vector.reduce.smax", "vector.reduce.smin",
    "vector.reduce.umax", "vector.reduce.umin", "vector.reduce.xor",
    // Memory and control
    "clear_cache", "debugtrap", "eh.typeid.for", "load.relative", "memcpy", "memmove", "memset", "prefetch",
    "readcyclecounter", "stackrestore", "stacksave", "threadlocal.address", "trap", "ubsantrap", "va_copy", "va_end",
    "va_start",
    // Hints
    "annotation", "assume", "donothing", "expect", "experimental.noalias.scope.decl", "fake.use", "invariant",
    "is.constant", "launder.invariant.group", "lifetime", "objectsize", "ptr.annotation", "sideeffect",
    "strip.invariant.group", "var.annotation"};

/// Families of instructions that compute on their operands.
constexpr StringRef x86[] = {
    "addcarry", "aesni", "avx", "avx2", "avx512", "bmi", "clflushopt", "clwb", "fma", "pclmulqdq", "rdrand", "rdseed",
    "rdtsc", "rdtscp", "sha1msg1", "sha1msg2", "sha1nexte", "sha1rnds4", "sha256msg1", "sha256msg2", "sha256rnds2",
    "sse", "sse2", "sse3", "sse41", "sse42", "ssse3", "subborrow", "vcvtps2ph", "vgf2p8affineinvqb", "vgf2p8affineqb",
    "vgf2p8mulb"};
// clang-format on

/// Their members that set a mode, or clear registers.
constexpr StringRef x86_exceptions[] = {"avx.vzeroall", "avx.vzeroupper", "sse.ldmxcsr", "sse.stmxcsr"};

bool is_among(ArrayRef<StringRef> families, StringRef name) {
    return any_of(families, [&](StringRef family) {
        return name.starts_with(family) && (name.size() == family.size() || name[family.size()] == '.');
    });
}

} // namespace

bool is_known_intrinsic(StringRef name) {
    name.consume_front("llvm.");
    return name.consume_front("x86.") ? is_among(x86, name) && !is_among(x86_exceptions, name)
                                      : is_among(general, name);
}

} // namespace halo::worker
