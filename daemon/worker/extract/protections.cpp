#include "worker/extract/protections.hpp"

#include "processor/backend.hpp"
#include "worker/load/markers.hpp"

#include <fmt/core.h>
#include <llvm/CodeGen/StackProtector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace halo::worker {
namespace {

// clang-format off
/// These have no bearing on new code, or only through attributes.
constexpr StringRef idle_flags[] = {
    "CG Profile", "Code Model", "DWARF64", "Debug Info Version", "Dwarf Version", "EnableSplitLTOUnit",
    "PIC Level", "PIE Level", "ProfileSummary", "RtLibUseGOT", "SemanticInterposition", "ThinLTO", "UnifiedLTO",
    "Virtual Function Elim", "debug-info-assignment-tracking", "direct-access-external-data", "frame-pointer", "openmp",
    "probe-stack", "stack-probe-size", "uwtable", "wchar_size"};
/// All members must agree on these.
constexpr StringRef convention_flags[] = {
    "override-stack-alignment", "stack-protector-guard", "stack-protector-guard-offset", "stack-protector-guard-reg"};

/// Those of a function's own that a copy keeps, or that only describe it.
constexpr StringRef known_attributes[] = {
    "alignstack", "alloc-family", "alloc-variant-zeroed", "allockind", "allocsize", "alwaysinline",
    "approx-func-fp-math", "cold", "convergent", "denormal-fp-math", "denormal-fp-math-f32", "disable-tail-calls",
    "disable_sanitizer_instrumentation", "frame-pointer", "hot", "implicit-section-name", "inline-max-stacksize",
    "inlinehint", "less-precise-fpmad", "memory", "min-legal-vector-width", "minsize", "modular-format",
    "mustprogress", "no-infs-fp-math", "no-inline-line-tables", "no-jump-tables", "no-nans-fp-math",
    "no-signed-zeros-fp-math", "no-stack-arg-probe", "no-trapping-math", "nobuiltin", "nocallback",
    "noduplicate", "nofree", "noimplicitfloat", "noinline", "nomerge", "nonlazybind", "noprofile", "norecurse",
    "noredzone", "noreturn", "nosanitize_bounds", "nosanitize_coverage", "nosync", "nounwind",
    "null_pointer_is_valid", "optdebug", "optnone", "optsize", "prefer-vector-width", "probe-stack",
    "profile-sample-accurate", "reciprocal-estimates", "sample-profile-suffix-elision-policy", "skipprofile",
    "speculatable", "speculative_load_hardening", "ssp", "sspreq", "sspstrong", "stack-probe-size",
    "stack-protector-buffer-size", "stackrealign", "target-cpu", "target-features", "tune-cpu", "unsafe-fp-math",
    "use-sample-profile", "uwtable", "warn-stack-size", "willreturn", "zero-call-used-regs"};
// clang-format on

bool is_halos(StringRef name) {
    return name.starts_with("halo-");
}

/// Inlining would leave its canary unchecked or its registers uncleared on its return, or its stack
/// unaligned.
bool needs_own_frame(const Function& function, bool has_canary) {
    const StringRef cleared = function.getFnAttribute("zero-call-used-regs").getValueAsString();
    return has_canary || (!cleared.empty() && cleared != "skip") || function.hasFnAttribute("stackrealign") ||
           function.hasFnAttribute(Attribute::StackAlignment);
}

} // namespace

std::string build_obstacle(const Function& function, const Function& root) {
    const Backend& backend = Backend::of(function);
    const Backend::Facts& own = backend.facts;
    SmallVector<Module::ModuleFlagEntry> flags;
    function.getParent()->getModuleFlagsMetadata(flags);
    for (const Module::ModuleFlagEntry& flag : flags)
        if (const StringRef name = flag.Key->getString();
            !is_halos(name) && !is_contained(idle_flags, name) && !is_contained(own.idle_flags, name) &&
            !is_contained(own.hardening_flags, name) && !is_contained(convention_flags, name))
            return fmt::format("was built with the flag \"{}\", which new code cannot keep", name.str());
    for (const StringRef name : convention_flags)
        if (function.getParent()->getModuleFlag(name) != root.getParent()->getModuleFlag(name))
            return fmt::format("differs from its caller in the flag \"{}\"", name.str());
    for (const Attribute& attribute : function.getAttributes().getFnAttrs()) {
        const StringRef name = attribute.isStringAttribute()
                                   ? attribute.getKindAsString()
                                   : Attribute::getNameFromAttrKind(attribute.getKindAsEnum());
        if (!is_halos(name) && !name.starts_with("no-builtin") && !is_contained(known_attributes, name) &&
            !is_contained(own.known_attributes, name) && !is_contained(own.hardening_attributes, name))
            return fmt::format("has the attribute \"{}\", which new code cannot keep", name.str());
    }
    const char* found = backend.obstacle(function);
    return found ? found : "";
}

void keep_protections(Module& module, ArrayRef<Copy> copies) {
    bool spares_red_zone = false;
    for (const Copy& copy : copies) {
        Function& source = *copy.source;
        Function* function = copy.function;
        for (const StringRef name :
             concat<const StringRef>(Backend::of(module).facts.hardening_flags, convention_flags))
            if (Metadata* value = source.getParent()->getModuleFlag(name))
                module.setModuleFlag(Module::Override, name, value);
        spares_red_zone |= source.hasFnAttribute(Attribute::NoRedZone);
        if (function->isDeclaration())
            continue;

        const bool has_canary = any_of(instructions(*function), IsaPred<AllocaInst>) &&
                                SSPLayoutAnalysis::requiresStackProtector(&source);
        if (has_canary) {
            function->removeFnAttr(Attribute::StackProtect);
            function->removeFnAttr(Attribute::StackProtectStrong);
            function->addFnAttr(Attribute::StackProtectReq);
        }
        if (has_canary && !needs_own_frame(source, false) && !function->hasFnAttribute(Attribute::NoInline) &&
            !source.hasFnAttribute(Attribute::StackProtectReq))
            function->addFnAttr(canary_attribute);
        if (needs_own_frame(source, has_canary)) {
            function->removeFnAttr(Attribute::AlwaysInline);
            function->addFnAttr(Attribute::NoInline);
        }
    }
    for (const Copy& copy : copies)
        if (spares_red_zone)
            copy.function->addFnAttr(Attribute::NoRedZone);
}

void protect_additions(Module& module, const Function& root) {
    const Backend::Facts& own = Backend::of(module).facts;
    for (Function& function : module) {
        if (function.isDeclaration())
            continue;
        for (const StringRef feature : own.hardening_features)
            if (has_feature(root, feature) && !has_feature(function, feature))
                add_features(function, "+" + feature);
        for (const StringRef name : own.hardening_attributes)
            if (root.hasFnAttribute(name) && !function.hasFnAttribute(name))
                function.addFnAttr(root.getFnAttribute(name));
        for (const auto kind : {Attribute::NoRedZone, Attribute::SpeculativeLoadHardening})
            if (root.hasFnAttribute(kind))
                function.addFnAttr(kind);
    }
}

} // namespace halo::worker
