#include "processor/backend.hpp"

#include "base/error.hpp"
#include "processor/format.hpp"
#include "shim/abi/ir.hpp"

#include <llvm/ADT/StringExtras.h>

using namespace llvm;

namespace halo::worker {

const Backend& Backend::of(const Module& module) {
    const Triple::ArchType processor = module.getTargetTriple().getArch();
    if (processor != Triple::x86_64 && processor != Triple::aarch64)
        throw Error("its IR is for a processor that Halo does not support");
    return processor == Triple::x86_64 ? x86_64_backend() : aarch64_backend();
}

const Backend& Backend::native() {
    return &Format::native() == &x86_64_format() ? x86_64_backend() : aarch64_backend();
}

bool has_feature(const Function& function, StringRef feature) {
    return is_contained(split(features_of(function), ','), ("+" + feature).str());
}

void add_features(Function& function, const Twine& features) {
    const StringRef own = features_of(function);
    function.addFnAttr("target-features", (own + (own.empty() ? "" : ",") + features).str());
}

} // namespace halo::worker
