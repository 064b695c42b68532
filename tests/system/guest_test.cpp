// A VM may show a CPU model whose vector registers the guest cannot use. The worker's choice of features runs
// here against such an answer from CPUID and XCR0, in place of LLVM's reading of the real ones.

#include "worker/load/target.hpp"

#include <gtest/gtest.h>
#include <llvm/IR/Instructions.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

llvm::StringRef llvm::sys::getHostCPUName() {
    return "diamondrapids";
}

// LLVM reports SHA-512, which needs AVX2, whatever XCR0 says.
llvm::StringMap<bool> llvm::sys::getHostCPUFeatures() {
    return {{"sse4.2", true}, {"bmi2", true},  {"sha512", true},
            {"avx", false},   {"avx2", false}, {"avx512f", false}};
}

namespace halo::worker {
namespace {

using namespace llvm;

TEST(Guest, GetsNoFeatureThatItCannotUse) {
    LLVMContext context;
    Module module("guest", context);
    module.setTargetTriple(Triple("x86_64-linux-gnu"));
    Function* function = Function::Create(FunctionType::get(Type::getVoidTy(context), false),
                                          GlobalValue::ExternalLinkage, "work", module);
    ReturnInst::Create(context, BasicBlock::Create(context, "", function));
    retarget(module, {.configuration = {{"native", 1}}});

    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    const Triple& triple = module.getTargetTriple();
    std::string error;
    const std::unique_ptr<MCSubtargetInfo> cpu(
        TargetRegistry::lookupTarget(triple, error)
            ->createMCSubtargetInfo(triple, function->getFnAttribute("target-cpu").getValueAsString(),
                                    function->getFnAttribute("target-features").getValueAsString()));
    EXPECT_TRUE(cpu->checkFeatures("+sse4.2,+bmi2"));
    for (const char* feature : {"+avx", "+avx2", "+fma", "+avx512f"})
        EXPECT_FALSE(cpu->checkFeatures(feature)) << feature;
}

} // namespace
} // namespace halo::worker
