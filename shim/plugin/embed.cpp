#include "shim/plugin/embed.hpp"

#include "shim/abi/file.hpp"
#include "shim/abi/runtime.hpp"
#include "shim/plugin/container.hpp"
#include "shim/plugin/dispatch_loop.hpp"
#include "shim/plugin/gate.hpp"
#include "shim/plugin/long_loop.hpp"
#include "shim/plugin/notices.hpp"
#include "shim/plugin/records.hpp"
#include "shim/plugin/room.hpp"
#include "shim/processor/target.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Scalar/LowerConstantIntrinsics.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace halo::plugin {
namespace {

bool is_emitted(const Function& function) {
    return !function.isDeclarationForLinker();
}

/// Under -O0 and ThinLTO a coroutine is split later, and each part would get a copy of its gate.
bool gets_record(const Function& function) {
    return is_emitted(function) && !function.isPresplitCoroutine() &&
           function.getName() != abi::notice_symbol;
}

bool is_sanitized(const Function& function) {
    return function.hasFnAttribute(Attribute::SanitizeAddress) ||
           function.hasFnAttribute(Attribute::SanitizeHWAddress) ||
           function.hasFnAttribute(Attribute::SanitizeMemory) ||
           function.hasFnAttribute(Attribute::SanitizeThread) ||
           function.hasFnAttribute(Attribute::SanitizeType) || function.hasFnAttribute(Attribute::SafeStack);
}

bool is_supported(const Module& module) {
    const bool embedded_already = any_of(module.globals(), [](const GlobalVariable& global) {
        return global.getSection() == abi::container_section;
    });
    // Sanitizers instrument after this pass, so new code would lack their checks.
    return Target::of(module) && module.getCodeModel().value_or(CodeModel::Small) == CodeModel::Small &&
           !embedded_already && any_of(module, is_emitted) && none_of(module, is_sanitized);
}

/// Settles __builtin_constant_p now, as the pipeline is about to. New code must take the same branch, and a
/// record must not name a symbol that only the dead branch uses, which often is defined nowhere.
void remove_dead_code(Function& function, FunctionAnalysisManager& analyses) {
    bool changed = removeUnreachableBlocks(function);
    changed |=
        lowerConstantIntrinsics(function, analyses.getResult<TargetLibraryAnalysis>(function), nullptr);
    if (changed)
        analyses.invalidate(function, PreservedAnalyses::none());
}

} // namespace

void embed(Module& module, FunctionAnalysisManager& analyses, Build build) {
    if (!is_supported(module))
        return;
    for (GlobalValue& global : module.global_values())
        if (!global.hasName())
            global.setName("halo.unnamed");

    add_notices(module, analyses);
    mark_float_environment(module);
    SmallVector<Function*> functions(make_pointer_range(make_filter_range(module, gets_record)));
    for (Function* function : functions)
        remove_dead_code(*function, analyses);
    const std::vector<LongLoop> loops = find_long_loops(module, analyses, build.before_lto);

    std::vector<DispatchLoop> dispatch_loops;
    for (Function* function : functions)
        if (none_of(loops, [&](const LongLoop& loop) { return loop.function == function; }))
            if (std::optional<DispatchLoop> found = find_dispatch_loop(*function, analyses))
                dispatch_loops.push_back(std::move(*found));
    ValueToValueMapTy to_copy;
    const std::unique_ptr<Module> copy = CloneModule(module, to_copy, worth_embedding);
    SmallVector<Function*> extracted;
    for (const LongLoop& loop : loops)
        extracted.push_back(extract(loop, to_copy));
    for (const DispatchLoop& loop : dispatch_loops)
        extracted.push_back(extract(loop, to_copy));
    note_choices(module, *copy, analyses, build);

    Records records(module);
    for (Function* function : functions) {
        align_tight_loops(*function);
        GlobalVariable* gate = deserves_gate(*function) ? add_gate(*function, build.before_lto) : nullptr;
        records.add({.code = function, .ir = cast<Function>(to_copy[function]), .gate = gate});
    }
    auto add_loop = [&, next = extracted.begin()](const auto& loop, unsigned depth) mutable {
        Function* ir = *next++;
        Function* stub = make_stub(*loop.function, *ir);
        GlobalVariable* gate = add_gate(*stub, build.before_lto);
        divert(loop, *stub, *gate);
        records.add({.code = stub, .ir = ir, .gate = gate, .holder = loop.function, .depth = depth});
    };
    for (const LongLoop& loop : loops)
        add_loop(loop, loop.depth);
    for (const DispatchLoop& loop : dispatch_loops)
        add_loop(loop, abi::dispatch_depth);
    add_room(module, functions);
    records.emit(*add_container(module, *copy, records.names()));
}

} // namespace halo::plugin
