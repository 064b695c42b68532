#include "worker/optimize/pipeline.hpp"

#include "base/error.hpp"
#include "model/knob_table.hpp"
#include "model/pass_sequence.hpp"
#include "processor/backend.hpp"
#include "worker/extract/protections.hpp"
#include "worker/instrument/harness.hpp"
#include "worker/load/as_built.hpp"
#include "worker/load/markers.hpp"
#include "worker/optimize/branch_free.hpp"
#include "worker/optimize/canaries.hpp"
#include "worker/optimize/landings.hpp"
#include "worker/optimize/loops/passes.hpp"
#include "worker/optimize/polly_notes.hpp"
#include "worker/optimize/thread_locals.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar/LoopDataPrefetch.h>

llvm::PassPluginLibraryInfo getPollyPluginInfo();

using namespace llvm;

namespace halo::worker {
namespace {

/// A stack may be small, so a frame may outgrow the locals of the original by no more than a signal would
/// take.
constexpr std::uint64_t most_extra_stack = 4 << 10;
/// Only tune.experimental offers the knob that needs this.
constexpr std::uint64_t most_extra_stack_for_matmul = 32 << 10;

/// Keeps the first problem, and passes remarks on. Warnings about hints that could not be followed are
/// expected.
struct Problems : DiagnosticHandler {
    bool handleDiagnostics(const DiagnosticInfo& diagnostic) override {
        if (const auto* remark = dyn_cast<DiagnosticInfoOptimizationBase>(&diagnostic); remark && notes)
            notes->remark(*remark);
        if (first.empty() && (diagnostic.getSeverity() == DS_Error || diagnostic.getKind() == DK_StackSize)) {
            raw_string_ostream stream(first);
            DiagnosticPrinterRawOStream printer(stream);
            diagnostic.print(printer);
        }
        return true;
    }

    /// No pass is asked for its remarks by name, since that would make it analyse more.
    [[nodiscard]] bool isAnyRemarkEnabled() const override { return notes; }

    std::string first;
    Notes* notes = nullptr;
};

std::unique_ptr<TargetMachine> make_machine(const Module& module, const Configuration& configuration,
                                            Effort effort) {
    const Triple& triple = module.getTargetTriple();
    Backend::of(module).initialize();
    std::string error;
    const Target* target = TargetRegistry::lookupTarget(triple, error);
    if (!target)
        throw Error("{}", error);
    TargetOptions options;
    options.EnableMachineFunctionSplitter = knob_value(configuration, "split_cold");
    const bool aggressive = knob_value(configuration, "codegen") == 3;
    const CodeGenOptLevel level = effort == Effort::Quick ? CodeGenOptLevel::Less
                                  : aggressive            ? CodeGenOptLevel::Aggressive
                                                          : CodeGenOptLevel::Default;
    return std::unique_ptr<TargetMachine>(target->createTargetMachine(
        triple, Backend::of(module).facts.least_cpu, "", options, Reloc::PIC_, CodeModel::Small, level));
}

/// The optimizer may reason about, and call, only library functions that the process can reach and whose
/// results are exact: it would turn pow(x, 2) into x * x, or fold sin() with the worker's own libm. Nor may
/// it know the allocator, or it would take out a malloc that must fail, or a wipe before free.
TargetLibraryInfoImpl make_library(const SectionModule& section) {
    TargetLibraryInfoImpl library(section.module().getTargetTriple());
    const TargetLibraryInfo names(library);
    for (unsigned number = LibFunc::Begin_LibFunc; number < LibFunc::End_LibFunc; ++number) {
        const auto function = static_cast<LibFunc>(number);
        const StringRef name = names.getName(function);
        const bool exact = name != "memalign" &&
                           any_of(ArrayRef<StringRef>{"mem", "bcmp", "strlen", "strcmp", "strncmp", "strchr",
                                                      "sqrt", "fabs", "floor", "ceil", "trunc", "copysign"},
                                  [&](StringRef family) { return name.starts_with(family); });
        if (!exact || !section.binding(name))
            library.setUnavailable(function);
    }
    return library;
}

FunctionPassManager sequence_for(PassBuilder& builder, const Configuration& configuration) {
    FunctionPassManager sequence;
    for (const unsigned pass : sequence_of(configuration))
        cantFail(builder.parsePassPipeline(sequence, passes()[pass].pipeline));
    return sequence;
}

/// Polly takes an assumption about an unsigned or narrowed value for one about the signed, whole value. LLVM
/// makes assumptions of its own, from branches to unreachable code, also in the passes that Polly puts before
/// itself.
void add_polly(PassBuilder& builder, PassInstrumentationCallbacks& callbacks) {
    getPollyPluginInfo().RegisterPassBuilderCallbacks(builder);
    callbacks.registerBeforeNonSkippedPassCallback([](StringRef pass, Any unit) {
        if (const auto* function = any_cast<const Function*>(&unit);
            function && pass.ends_with("PollyFunctionPass"))
            forget_assumptions(const_cast<Function&>(**function));
    });
}

void optimise(const SectionModule& section, TargetMachine& machine, const TargetLibraryInfoImpl& library,
              const Configuration& configuration, Effort effort, Notes* notes) {
    PipelineTuningOptions tuning;
    tuning.SLPVectorization = true;
    tuning.LoopInterchange = knob_value(configuration, "interchange");
    tuning.CallGraphProfile = false;
    PassInstrumentationCallbacks callbacks;
    PassBuilder builder(&machine, tuning, std::nullopt, &callbacks);
    keep_selects(callbacks);
    add_marker_passes(builder);
    add_canary_pass(builder, section.is_shard());
    if (knob_value(configuration, "polly"))
        add_polly(builder, callbacks);
    if (knob_value(configuration, "polly") && notes)
        note_what_polly_does(callbacks, configuration, *notes);
    builder.registerOptimizerEarlyEPCallback(
        [&](ModulePassManager& passes, OptimizationLevel, ThinOrFullLTOPhase) {
            const auto knob = [&](const char* name) {
                return static_cast<unsigned>(knob_value(configuration, name));
            };
            passes.addPass(createModuleToFunctionPassAdaptor(sequence_for(builder, configuration)));
            add_loop_passes(passes, builder, knob("hoist"),
                            {.registers = knob("lockstep"),
                             .level = knob("lockstep.level"),
                             .jam = knob("jam"),
                             .jam_skip = knob("jam.skip"),
                             .threads = effort == Effort::Threaded ? knob("threads") : 0});
        });
    if (knob_value(configuration, "prefetch"))
        builder.registerVectorizerEndEPCallback(
            [](FunctionPassManager& passes, OptimizationLevel) { passes.addPass(LoopDataPrefetchPass()); });

    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager call_graph;
    ModuleAnalysisManager modules;
    functions.registerPass([&] { return TargetLibraryAnalysis(library); });
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(call_graph);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, call_graph, modules);

    const bool highest = knob_value(configuration, "level") == 3;
    builder.buildPerModuleDefaultPipeline(highest ? OptimizationLevel::O3 : OptimizationLevel::O2)
        .run(section.module(), modules);
}

std::uint64_t locals_of(const Function& function) {
    std::uint64_t locals = 0;
    if (!function.isDeclaration())
        for (const Instruction& instruction : function.getEntryBlock())
            if (const auto* local = dyn_cast<AllocaInst>(&instruction))
                locals += local->getAllocationSize(function.getDataLayout()).value_or(TypeSize::getZero());
    return locals;
}

/// The functions of a shard have too little in common for one to answer for the locals of all.
void limit_frames(const SectionModule& section, std::uint64_t extra) {
    std::uint64_t all = 0;
    for (const Function& function : section.module())
        all += locals_of(function);
    for (Function& function : section.module()) {
        const std::uint64_t locals = section.is_shard() ? locals_of(function) : all;
        if (!function.isDeclaration())
            function.addFnAttr("warn-stack-size",
                               std::to_string(std::min<std::uint64_t>(locals + extra, INT_MAX)));
    }
}

} // namespace

void set_llvm_options(const Configuration& configuration) {
    // Without this, a forced vector width also permits reordering a floating-point sum.
    std::string line = fmt::format("worker -hints-allow-reordering=false {}", branch_free_options);
    for (const KnobDefinition& definition : general_knobs())
        if (const auto set = configuration.find(definition.knob.name); set != configuration.end())
            line += " " + fmt::format(fmt::runtime(definition.options), set->second);

    BumpPtrAllocator allocator;
    StringSaver saver(allocator);
    SmallVector<const char*> arguments;
    cl::TokenizeGNUCommandLine(line, saver, arguments);
    std::string errors;
    raw_string_ostream stream(errors);
    if (!cl::ParseCommandLineOptions(arguments.size(), arguments.data(), "", &stream))
        throw Error("LLVM refuses an option: {}", errors);
}

std::string generate_code(SectionModule& section, const Configuration& configuration, Effort effort,
                          Notes* notes) {
    Module& module = section.module();
    const Backend& backend = Backend::of(module);
    auto handler = std::make_unique<Problems>();
    Problems& problems = *handler;
    module.getContext().setDiagnosticHandler(std::move(handler));
    const auto verify = [&] {
        if (raw_string_ostream stream(problems.first); verifyModule(module, &stream))
            throw Error("the IR is not valid: {}", problems.first);
    };

    verify();
    limit_frames(section,
                 knob_value(configuration, "polly.matmul") ? most_extra_stack_for_matmul : most_extra_stack);
    const std::unique_ptr<TargetMachine> machine = make_machine(module, configuration, effort);
    const TargetLibraryInfoImpl library = make_library(section);
    if (effort != Effort::Quick) {
        for (Function& function : module)
            backend.pin_rest(function);
        problems.notes = notes;
        optimise(section, *machine, library, configuration, effort, notes);
        problems.notes = nullptr;
        if (module.getFunction(share_function)) {
            link_harness(section);
            protect_additions(module, section.program().source(*section.root().record));
        }
        lower_markers(module);
        lower_canaries(module);
        inline_thread_locals(section);
    }
    mask_selects(module);
    steady_landings(module);
    backend.prepare_to_emit(module);
    verify();

    const RegisterTargetPassConfigCallback own_passes(
        [&](TargetMachine&, legacy::PassManagerBase&, TargetPassConfig* passes) {
            backend.add_machine_passes(*passes);
        });
    SmallString<0> object;
    raw_svector_ostream stream(object);
    legacy::PassManager passes;
    passes.add(new TargetLibraryInfoWrapperPass(library));
    if (machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile))
        throw Error("LLVM cannot emit objects");
    passes.run(module);
    if (!problems.first.empty())
        throw Error("{}", problems.first);
    return object.str().str();
}

} // namespace halo::worker
