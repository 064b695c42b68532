#include "processor/x86_64/parts.hpp"
#include "shim/abi/ir.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <set>

using namespace llvm;

namespace halo::worker {
namespace {

// clang-format off
constexpr StringRef intrinsics[] = {
    "addcarry", "aesni", "avx", "avx2", "avx512", "bmi", "clflushopt", "clwb", "fma", "pclmulqdq", "rdrand", "rdseed",
    "rdtsc", "rdtscp", "sha1msg1", "sha1msg2", "sha1nexte", "sha1rnds4", "sha256msg1", "sha256msg2", "sha256rnds2",
    "sse", "sse2", "sse3", "sse41", "sse42", "ssse3", "subborrow", "vcvtps2ph", "vgf2p8affineinvqb", "vgf2p8affineqb",
    "vgf2p8mulb"};
/// These set a mode, or clear registers.
constexpr StringRef intrinsic_exceptions[] = {"avx.vzeroall", "avx.vzeroupper", "sse.ldmxcsr", "sse.stmxcsr"};
constexpr StringRef idle_flags[] = {"Large Data Threshold", "SkipRaxSetup"};
constexpr StringRef known_attributes[] = {"nocf_check"};
constexpr StringRef hardening_flags[] = {"cf-protection-branch", "cf-protection-return", "indirect_branch_cs_prefix"};
constexpr StringRef hardening_features[] = {
    "harden-sls-ijmp", "harden-sls-ret", "lvi-cfi", "lvi-load-hardening", "retpoline-indirect-branches",
    "retpoline-indirect-calls", "seses"};
// clang-format on

struct ControlRegister {
    const char* store;   ///< the instruction that writes it to memory
    std::uint16_t modes; ///< the other bits are flags, or unused
    std::uint16_t usual;
};

constexpr ControlRegister control_registers[] = {{"stmxcsr", 0xffc0, 0x1f80}, {"fnstcw", 0x0f3f, 0x033f}};

class X86Backend final : public Backend {
public:
    X86Backend()
        : Backend({.least_cpu = "x86-64",
                   .read_stack_pointer = "movq %rsp, $0",
                   .frame_pointer = "~{rbp}",
                   .intrinsics = intrinsics,
                   .intrinsic_exceptions = intrinsic_exceptions,
                   .idle_flags = idle_flags,
                   .known_attributes = known_attributes,
                   .hardening_flags = hardening_flags,
                   .hardening_features = hardening_features}) {}

    void initialize() const override {
        LLVMInitializeX86TargetInfo();
        LLVMInitializeX86Target();
        LLVMInitializeX86TargetMC();
        LLVMInitializeX86AsmPrinter();
        LLVMInitializeX86AsmParser();
    }

    [[nodiscard]] Processor this_processor() const override {
        // Each feature is named, since a VM's CPU model may imply some that the guest cannot use.
        std::set<std::string> features;
        for (const auto& [name, present] : sys::getHostCPUFeatures()) {
            // The extra registers of APX would change the convention of internal calls.
            const bool usable = present && name != "egpr" && name != "push2pop2" && name != "ppx";
            features.insert((usable ? "+" : "-") + name.str());
        }
        // Turning a feature on brings those that it needs along, so all of that comes first.
        return {sys::getHostCPUName().str(), join(features, ",")};
    }

    /// A function that was built for more than this CPU has is never called, but must still compile.
    void retarget(Function& function, const Processor& processor) const override {
        std::string all = processor.features;
        for (const StringRef own : split(features_of(function), ','))
            if (own.starts_with("+"))
                all += ("," + own).str();
        function.addFnAttr("target-features", all);
        function.addFnAttr("target-cpu", processor.name);
    }

    [[nodiscard]] const char* obstacle(const Function& function) const override {
        if (has_feature(function, "retpoline-external-thunk"))
            return "was built for thunks that new code cannot reach";
        return has_feature(function, "sse2") ? nullptr : "was built without SSE2";
    }

    [[nodiscard]] bool is_movable_assembly(const CallBase& call) const override {
        return x86_64::is_movable_assembly(call);
    }

    [[nodiscard]] bool fuses(const Function& function) const override {
        return has_feature(function, "fma") || has_feature(function, "fma4");
    }

    /// In SSE a constant is always second. At -Oz the code generator calls libm, which has its own choice.
    [[nodiscard]] bool knows_zero(const Function& function) const override {
        return !function.hasMinSize() && has_feature(function, "sse2");
    }

    /// As maxsd and minsd do, this yields the constant for either zero.
    Value* pin_extremum(IntrinsicInst& call) const override {
        Value* variable = call.getArgOperand(0);
        Value* constant = call.getArgOperand(1);
        if (call.hasNoSignedZeros() || !PatternMatch::match(constant, PatternMatch::m_AnyZeroFP()))
            return nullptr;
        IRBuilder<> builder(&call);
        const auto keeps =
            call.getIntrinsicID() == Intrinsic::maxnum ? FCmpInst::FCMP_OGT : FCmpInst::FCMP_OLT;
        return builder.CreateSelect(builder.CreateFCmp(keeps, variable, constant), variable, constant);
    }

    /// Without AVX-512, a conversion goes through a wide signed integer, so a negative value wraps around.
    /// The standard does not promise that, but programs rely on it.
    Value* pin_conversion(CastInst& conversion, bool /*was_optimized*/) const override {
        Value* real = conversion.getOperand(0);
        if (has_feature(*conversion.getFunction(), "avx512f"))
            return nullptr;
        IRBuilder<> builder(&conversion);
        Type* type = conversion.getType();
        const unsigned bits = type->getIntegerBitWidth();
        if (bits < 32)
            return builder.CreateTrunc(builder.CreateFPToSI(real, builder.getInt32Ty()), type);
        if (isa<FPToSIInst>(conversion) || bits > 64)
            return nullptr;
        Value* wide = builder.CreateFPToSI(real, builder.getInt64Ty());
        return bits < 64
                   ? builder.CreateTrunc(wide, type)
                   : builder.CreateSelect(builder.CreateFCmpOLT(real, ConstantFP::getZero(real->getType())),
                                          wide, builder.CreateFPToUI(real, type));
    }

    void pin_rest(Function& /*function*/) const override {}

    Value* is_in_another_mode(IRBuilder<>& builder, FloatUse use, Value* room) const override {
        Value* differs = builder.getFalse();
        for (const auto& [store, modes, usual] :
             ArrayRef(control_registers).take_front(static_cast<std::size_t>(use))) {
            CallInst* call = builder.CreateCall(
                InlineAsm::get(FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
                               std::string(store) + " $0", "=*m", true),
                room);
            call->addParamAttr(
                0, Attribute::get(builder.getContext(), Attribute::ElementType, builder.getInt32Ty()));
            call->addParamAttr(0, Attribute::getWithCaptureInfo(builder.getContext(), CaptureInfo::none()));
            call->setOnlyAccessesInaccessibleMemOrArgMem();
            call->setDoesNotThrow();
            Value* mode = builder.CreateAnd(builder.CreateLoad(builder.getInt16Ty(), room), modes);
            differs = builder.CreateOr(builder.CreateICmpNE(mode, builder.getInt16(usual)), differs);
        }
        return differs;
    }

    /// %fs:40
    Value* canary_reference(IRBuilder<>& builder) const override {
        constexpr unsigned thread_segment = 257;
        return builder.CreateIntToPtr(builder.getInt64(40), builder.getPtrTy(thread_segment));
    }

    [[nodiscard]] std::optional<ThreadLocalAccess> decode_accessor(StringRef code,
                                                                   std::uint64_t address) const override {
        return x86_64::decode_accessor(code, address);
    }

    void prepare_to_emit(Module& /*module*/) const override {}
    void add_machine_passes(TargetPassConfig& /*passes*/) const override {}
    [[nodiscard]] const DoorCode& door_code() const override { return x86_64::door_code(); }
    [[nodiscard]] const Relocations& relocations() const override { return x86_64::relocations(); }
};

} // namespace

const Backend& x86_64_backend() {
    static const X86Backend backend;
    return backend;
}

} // namespace halo::worker
