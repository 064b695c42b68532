#include "base/bytes.hpp"
#include "processor/aarch64/parts.hpp"
#include "shim/abi/ir.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <sys/auxv.h>

using namespace llvm;

namespace halo::worker {
namespace {

// clang-format off
constexpr StringRef intrinsics[] = {
    "crc32b", "crc32cb", "crc32ch", "crc32cw", "crc32cx", "crc32h", "crc32w", "crc32x", "crypto", "dmb", "dsb",
    "isb", "neon", "prefetch", "sisd"};
constexpr StringRef idle_flags[] = {
    "branch-protection-pauth-lr", "branch-target-enforcement", "guarded-control-stack", "sign-return-address",
    "sign-return-address-all", "sign-return-address-with-bkey"};
constexpr StringRef hardening_attributes[] = {
    "branch-protection-pauth-lr", "guarded-control-stack", "sign-return-address", "sign-return-address-key"};
constexpr StringRef known_attributes[] = {"branch-target-enforcement", "fmv-features", "vscale_range"};
constexpr StringRef hardening_features[] = {"harden-sls-blr", "harden-sls-retbr", "reserve-x18"};
// clang-format on

/// What new code may use beyond the build's features, by its bit in AT_HWCAP or AT_HWCAP2. SVE is not here,
/// since it makes the frames of signals larger, and RCpc not, since its loads are weaker than those of the
/// build.
constexpr struct {
    const char* name;
    unsigned long word;
    unsigned bit;
} capabilities[] = {{"+crc", AT_HWCAP, 7},      {"+lse", AT_HWCAP, 8},    {"+rdm", AT_HWCAP, 12},
                    {"+dotprod", AT_HWCAP, 20}, {"+i8mm", AT_HWCAP2, 13}, {"+cssc", AT_HWCAP2, 34}};

/// The instruction yields 0 for a divisor of 0, and the least number for that divided by -1. Neither traps.
void pin_division(Instruction& division) {
    Value* divisor = division.getOperand(1);
    if (const auto* constant = dyn_cast<Constant>(divisor);
        constant && !constant->isZeroValue() && !constant->isAllOnesValue())
        return;
    IRBuilder<> builder(&division);
    Type* type = division.getType();
    Value* dividend = builder.CreateFreeze(division.getOperand(0));
    divisor = builder.CreateFreeze(divisor);
    Value* is_zero = builder.CreateIsNull(divisor);
    Value* is_undefined = is_zero;
    if (is_contained({Instruction::SDiv, Instruction::SRem}, division.getOpcode())) {
        Constant* least = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
        is_undefined = builder.CreateOr(
            is_zero, builder.CreateAnd(builder.CreateICmpEQ(dividend, least),
                                       builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type))));
    }
    Instruction* safe = builder.Insert(division.clone());
    builder.SetInsertPoint(safe);
    safe->setOperand(0, dividend);
    safe->setOperand(1, builder.CreateSelect(is_undefined, ConstantInt::get(type, 1), divisor));
    builder.SetInsertPoint(&division);
    const bool is_remainder = is_contained({Instruction::URem, Instruction::SRem}, division.getOpcode());
    division.replaceAllUsesWith(
        builder.CreateSelect(is_zero, is_remainder ? dividend : Constant::getNullValue(type), safe));
    division.eraseFromParent();
}

class ArmBackend final : public Backend {
public:
    ArmBackend()
        : Backend({.least_cpu = "generic",
                   .read_stack_pointer = "mov $0, sp",
                   .frame_pointer = "~{fp}",
                   .intrinsics = intrinsics,
                   .idle_flags = idle_flags,
                   .known_attributes = known_attributes,
                   .hardening_features = hardening_features,
                   .hardening_attributes = hardening_attributes,
                   .splits_sums = true}) {}

    void initialize() const override {
        LLVMInitializeAArch64TargetInfo();
        LLVMInitializeAArch64Target();
        LLVMInitializeAArch64TargetMC();
        LLVMInitializeAArch64AsmPrinter();
        LLVMInitializeAArch64AsmParser();
    }

    /// The kernel names what all cores have. The model may be that of only some, so it serves only for
    /// tuning.
    [[nodiscard]] Processor this_processor() const override {
        SmallVector<StringRef> features;
        for (const auto& [name, word, bit] : capabilities)
            if (getauxval(word) >> bit & 1)
                features.push_back(name);
        return {sys::getHostCPUName().str(), join(features, ",")};
    }

    void retarget(Function& function, const Processor& processor) const override {
        if (!processor.features.empty())
            add_features(function, processor.features);
    }

    [[nodiscard]] const char* obstacle(const Function& function) const override {
        const auto is_quad = [](const Value* value) { return value->getType()->isFP128Ty(); };
        for (const Instruction& each : instructions(function)) {
            const auto* local = dyn_cast<AllocaInst>(&each);
            if ((local ? local->getAllocatedType() : each.getType())->isScalableTy())
                return "uses vectors of SVE";
            if (isa<BinaryOperator, CastInst, CmpInst, IntrinsicInst>(each) && !isa<BitCastInst>(each) &&
                (is_quad(&each) || any_of(each.operand_values(), is_quad)))
                return "computes with long double, whose routines new code cannot reach";
        }
        for (const StringRef feature : split(features_of(function), ','))
            if ((feature.starts_with("+reserve-") && feature != "+reserve-x18") ||
                feature.starts_with("+call-saved-"))
                return "was built with registers set aside";
        return has_feature(function, "neon") ? nullptr : "was built without vector registers";
    }

    /// Barriers and hints, and a volatile reading of the counter.
    [[nodiscard]] bool is_movable_assembly(const CallBase& call) const override {
        static const Regex plain(
            R"(^[[:space:]]*(nop|yield|isb( +sy)?|d[ms]b +(sy|ld|st|[ino]sh(ld|st)?))?[[:space:]]*$)");
        static const Regex counter(R"(^[[:space:]]*mrs +\$(0|\{0:x\}) *, *cnt(vct|frq)_el0[[:space:]]*$)");
        static const Regex frame(R"(\{(w?sp|fp|lr|[xw](18|29|30))\})");
        const auto& assembly = *cast<InlineAsm>(call.getCalledOperand());
        std::string text = assembly.getAsmString().lower();
        std::ranges::replace(text, ';', '\n');
        const bool may_count = assembly.hasSideEffects() && assembly.getConstraintString().starts_with("=r");
        return isa<CallInst>(call) && !frame.match(assembly.getConstraintString()) &&
               all_of(split(text, '\n'), [&](StringRef line) {
                   return plain.match(line) || (may_count && counter.match(line));
               });
    }

    [[nodiscard]] bool fuses(const Function& /*function*/) const override { return true; }

    /// fmaxnm and fminnm put -0 below +0, as LLVM does when it works them out.
    [[nodiscard]] bool knows_zero(const Function& /*function*/) const override { return true; }
    Value* pin_extremum(IntrinsicInst& /*call*/) const override { return nullptr; }

    /// A conversion saturates, at 32 or 64 bits. An optimizing build takes the signed one for all narrower
    /// types.
    Value* pin_conversion(CastInst& conversion, bool was_optimized) const override {
        IRBuilder<> builder(&conversion);
        Type* type = conversion.getType();
        const unsigned bits = type->getIntegerBitWidth();
        if (bits > 64)
            return nullptr;
        const bool is_signed = isa<FPToSIInst>(conversion) || (bits < 32 && was_optimized);
        return builder.CreateTrunc(
            builder.CreateIntrinsic(builder.getIntNTy(bits > 32 ? 64 : 32),
                                    is_signed ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
                                    conversion.getOperand(0)),
            type);
    }

    void pin_rest(Function& function) const override {
        for (Instruction& each : make_early_inc_range(instructions(function)))
            if (each.isIntDivRem() && each.getType()->getScalarSizeInBits() <= 64)
                pin_division(each);
    }

    /// FPCR holds only modes, and each has 0 for its default.
    Value* is_in_another_mode(IRBuilder<>& builder, FloatUse /*use*/, Value* /*room*/) const override {
        CallInst* modes = builder.CreateCall(
            InlineAsm::get(FunctionType::get(builder.getInt64Ty(), false), "mrs $0, fpcr", "=r", true));
        modes->setOnlyAccessesInaccessibleMemory();
        modes->setDoesNotThrow();
        return builder.CreateIsNotNull(modes);
    }

    Value* canary_reference(IRBuilder<>& builder) const override {
        return builder.GetInsertBlock()->getModule()->getOrInsertGlobal("__stack_chk_guard",
                                                                        builder.getPtrTy());
    }

    /// Only the form for an executable's own variable.
    [[nodiscard]] std::optional<ThreadLocalAccess> decode_accessor(StringRef code,
                                                                   std::uint64_t /*address*/) const override {
        constexpr std::uint32_t landing = 0xd503245f;
        constexpr std::array<std::uint32_t, 4> form{0xd53bd048,  // mrs x8, tpidr_el0
                                                    0x91400108,  // add x8, x8, #high, lsl #12
                                                    0x91000100,  // add x0, x8, #low
                                                    0xd65f03c0}; // ret
        auto words =
            read_at<std::array<std::uint32_t, 4>>(code, read_at<std::uint32_t>(code, 0) == landing ? 4 : 0);
        const auto take_immediate = [](std::uint32_t& word) {
            return std::exchange(word, word & ~(0xfffU << 10)) >> 10 & 0xfff;
        };
        const std::int64_t offset = take_immediate(words[1]) << 12 | take_immediate(words[2]);
        return words == form
                   ? std::optional(ThreadLocalAccess{.offset = offset, .read_base = "mrs $0, tpidr_el0"})
                   : std::nullopt;
    }

    /// All calls go through the linker's stubs, as lazy binding needs. Landing pads do nothing on a page that
    /// is not guarded, and libgcc's atomics are out of reach.
    void prepare_to_emit(Module& module) const override {
        module.setModuleFlag(Module::Max, "RtLibUseGOT", std::uint32_t{0});
        for (Function& function : module) {
            function.removeFnAttr(Attribute::NonLazyBind);
            if (function.isDeclaration())
                continue;
            function.addFnAttr("branch-target-enforcement");
            add_features(function, "-outline-atomics,+fix-cortex-a53-835769");
        }
    }

    void add_machine_passes(TargetPassConfig& passes) const override { aarch64::add_machine_passes(passes); }
    [[nodiscard]] const DoorCode& door_code() const override { return aarch64::door_code(); }
    [[nodiscard]] const Relocations& relocations() const override { return aarch64::relocations(); }
};

} // namespace

const Backend& aarch64_backend() {
    static const ArmBackend backend;
    return backend;
}

} // namespace halo::worker
