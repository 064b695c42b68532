#include "worker/optimize/thread_locals.hpp"

#include "processor/backend.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr std::uint64_t longest_accessor = 40;

Value* emit(const ThreadLocalAccess& access, SectionModule& section, IRBuilder<>& builder) {
    Type* word = builder.getInt64Ty();
    Type* pointer = builder.getPtrTy();
    const auto read = [&](std::uint64_t slot) {
        if (!access.block_slot || library_of(slot) != 0)
            return builder.CreateLoad(word, section.region({Binding::Kind::Direct, slot}));
        Value* module =
            section.region({Binding::Kind::Region, static_cast<std::uint64_t>(Fixup::Base::LastingModule)});
        return builder.CreateLoad(word, builder.CreatePtrAdd(module, builder.getInt64(slot)));
    };
    CallInst* from_thread =
        builder.CreateCall(InlineAsm::get(FunctionType::get(pointer, false), access.read_base, "=r", true));
    from_thread->setDoesNotThrow();
    Value* address = from_thread;
    if (access.block_slot) // glibc has two words for each
        address = builder.CreateLoad(
            pointer, builder.CreateGEP(ArrayType::get(word, 2), address, read(*access.block_slot)));
    if (access.offset_slot)
        address = builder.CreatePtrAdd(address, read(*access.offset_slot));
    return builder.CreatePtrAdd(address, builder.getInt64(access.offset));
}

} // namespace

void inline_thread_locals(SectionModule& section) {
    for (Function& accessor : section.module()) {
        const auto binding =
            accessor.getName().starts_with("halo.tls") ? section.binding(accessor.getName()) : std::nullopt;
        const auto access =
            binding
                ? Backend::of(accessor).decode_accessor(
                      section.program().file_of(binding->address).bytes(binding->address, longest_accessor),
                      binding->address)
                : std::nullopt;
        // A library that came from dlopen gets its block at the first look-up.
        if (!access || (access->block_slot && !section.program().lasts(binding->address)))
            continue;
        for (User* user : make_early_inc_range(accessor.users())) {
            auto* call = cast<CallInst>(user);
            IRBuilder<> builder(call);
            call->replaceAllUsesWith(emit(*access, section, builder));
            call->eraseFromParent();
        }
    }
}

} // namespace halo::worker
