#include "worker/extract/intrinsics.hpp"
#include "processor/backend.hpp"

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
// clang-format on

bool is_among(ArrayRef<StringRef> families, StringRef name) {
    return any_of(families, [&](StringRef family) {
        return name.starts_with(family) && (name.size() == family.size() || name[family.size()] == '.');
    });
}

} // namespace

bool is_known_intrinsic(const Module& module, StringRef name) {
    const Backend::Facts& own = Backend::of(module).facts;
    name.consume_front("llvm.");
    if (!name.consume_front((Triple::getArchTypePrefix(module.getTargetTriple().getArch()) + ".").str()))
        return is_among(general, name);
    return is_among(own.intrinsics, name) && !is_among(own.intrinsic_exceptions, name);
}

} // namespace halo::worker
