#include "worker/instrument/harness.hpp"

#include "shim/abi/runtime.hpp"
#include "worker/load/expected.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Linker/Linker.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr std::string_view reading = "read the harness";

StringRef bitcode;

constexpr std::pair<const char*, Fixup::Base> regions[] = {{"halo_arena", Fixup::Base::Arena},
                                                           {"halo_orders", Fixup::Base::Orders},
                                                           {"halo_ring", Fixup::Base::Ring},
                                                           {"halo_scratch", Fixup::Base::Scratch}};

} // namespace

void set_harness(std::string_view content) {
    bitcode = content;
}

void link_harness(SectionModule& section) {
    Module& module = section.module();
    std::unique_ptr<Module> harness;
    for (BitcodeModule& each : must(getBitcodeModuleList(MemoryBufferRef(bitcode, "harness")), reading))
        if (auto lazy = must(each.getLazyModule(module.getContext(), false, false), reading);
            lazy->getTargetTriple().getArch() == module.getTargetTriple().getArch())
            harness = std::move(lazy);
    if (!harness)
        throw Error("there is no harness for its processor");
    harness->setTargetTriple(module.getTargetTriple());
    if (Linker::linkModules(module, std::move(harness), Linker::LinkOnlyNeeded))
        throw Error("cannot link the harness");
    const auto bind = [&](const char* name, Binding binding) {
        if (GlobalVariable* variable = module.getNamedGlobal(name)) {
            variable->setDSOLocal(true);
            section.bind(*variable, binding);
        }
    };
    for (const auto& [name, base] : regions)
        bind(name, {Binding::Kind::Region, static_cast<std::uint64_t>(base)});
    bind("halo_mailbox", {Binding::Kind::Direct, section.program().own_file().runtime().mailbox});
}

void wrap_root(SectionModule& section) {
    Function& root = *section.root().function;
    Module& module = section.module();
    LLVMContext& context = module.getContext();
    const AttributeList interface = root.getAttributes().removeFnAttributes(context);
    const bool realigns = root.hasFnAttribute("stackrealign");
    root.setAttributes(interface);
    if (realigns)
        root.addFnAttr("stackrealign");
    root.setUWTableKind(UWTableKind::Async);

    IRBuilder<> builder(BasicBlock::Create(context, "", &root));
    Type* pointer = builder.getPtrTy();
    if (section.root().record->is_loop()) {
        builder.CreateRet(builder.CreateCall(
            module.getOrInsertFunction("halo_loop", root.getReturnType(), pointer, builder.getInt64Ty()),
            {root.getArg(0), builder.CreateCall(section.chunk())}));
        return link_harness(section);
    }
    Value* call = builder.CreateCall(
        module.getOrInsertFunction("halo_begin", StructType::get(builder.getInt64Ty(), pointer)));
    Value* version = builder.CreateIntToPtr(builder.CreateExtractValue(call, 0), pointer);
    Value* lane = builder.CreateExtractValue(call, 1);
    BasicBlock* passing = BasicBlock::Create(context, "", &root);
    BasicBlock* timing = BasicBlock::Create(context, "", &root);
    builder.CreateCondBr(builder.CreateIsNull(lane), passing, timing);

    for (BasicBlock* block : {passing, timing}) {
        builder.SetInsertPoint(block);
        CallInst* result = builder.CreateCall(root.getFunctionType(), version,
                                              SmallVector<Value*>(make_pointer_range(root.args())));
        result->setCallingConv(root.getCallingConv());
        result->setAttributes(interface);
        // A recursion or a chain of tail calls may come through here any number of times.
        if (block == passing)
            result->setTailCallKind(CallInst::TCK_MustTail);
        if (block == timing)
            builder.CreateCall(module.getOrInsertFunction("halo_end", builder.getVoidTy(), pointer), lane);
        builder.CreateRet(result->getType()->isVoidTy() ? nullptr : result);
    }
    link_harness(section);
}

} // namespace halo::worker
