#include "worker/optimize/landings.hpp"
#include "processor/backend.hpp"

#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// Otherwise the byte before a landing pad may be the end of an epilogue.
class PadLandings final : public MachineFunctionPass {
public:
    PadLandings() : MachineFunctionPass(id_) {}

    bool runOnMachineFunction(MachineFunction& function) override {
        for (MachineBasicBlock& block : function)
            if (block.isEHPad())
                function.getSubtarget().getInstrInfo()->insertNoop(block, block.begin());
        return !function.getLandingPads().empty();
    }

private:
    static inline char id_;
};

/// A function that passes an exception on needs its own frame pointer after libgcc has overwritten the saved
/// one. So it goes through a frame that saves it again, as __cxa_throw does.
Function* make_resumer(Module& module) {
    LLVMContext& context = module.getContext();
    Type* nothing = Type::getVoidTy(context);
    auto* type = FunctionType::get(nothing, {PointerType::getUnqual(context)}, false);
    Function* resumer = Function::Create(type, GlobalValue::InternalLinkage, "halo.resume", module);
    resumer->setUWTableKind(UWTableKind::Async);
    resumer->addFnAttr("frame-pointer", "none");
    IRBuilder<> builder(BasicBlock::Create(context, "", resumer));
    builder.CreateCall(
        InlineAsm::get(FunctionType::get(nothing, false), "", Backend::of(module).facts.frame_pointer, true));
    const auto through_slot = AttributeList().addFnAttribute(context, Attribute::NonLazyBind);
    builder.CreateCall(module.getOrInsertFunction("_Unwind_Resume", type, through_slot), resumer->getArg(0))
        ->setTailCallKind(CallInst::TCK_NoTail);
    builder.CreateUnreachable();
    return resumer;
}

} // namespace

void steady_landings(Module& module) {
    static const RegisterTargetPassConfigCallback padding(
        [](TargetMachine&, legacy::PassManagerBase&, TargetPassConfig* passes) {
            passes->insertPass(&FuncletLayoutID, new PadLandings);
        });
    SmallVector<ResumeInst*> resumes;
    for (Function& function : module) {
        for (BasicBlock& block : function) {
            if (block.isLandingPad())
                function.addFnAttr("frame-pointer", "all");
            if (auto* resume = dyn_cast<ResumeInst>(block.getTerminator()))
                resumes.push_back(resume);
        }
    }
    Function* resumer = resumes.empty() ? nullptr : make_resumer(module);
    for (ResumeInst* resume : resumes) {
        IRBuilder<> builder(resume);
        builder.CreateCall(resumer, builder.CreateExtractValue(resume->getValue(), 0))->setDoesNotReturn();
        builder.CreateUnreachable();
        resume->eraseFromParent();
    }
}

} // namespace halo::worker
