#include "worker/image/shard_calls.hpp"

#include "shim/abi/arena.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace halo::worker {

Callees::Callees(const SectionModule& section) : section_(section) {
    for (const SectionModule::Member& member : section.members())
        members_[member.function] = member.record->entry;
}

std::optional<std::uint64_t> Callees::of(const CallBase& call) const {
    if (const auto member = members_.find(call.getCalledOperand()); member != members_.end())
        return member->second;
    const std::optional<std::uint64_t> outside = section_.callee_outside(call);
    return outside && section_.program().record(*outside) ? outside : std::nullopt;
}

SmallVector<CallBase*> calls_in(Function& function) {
    SmallVector<CallBase*> calls;
    for (Instruction& instruction : instructions(function))
        if (auto* call = dyn_cast<CallBase>(&instruction))
            calls.push_back(call);
    return calls;
}

void call_through_directory(SectionModule& section, CallBase& call, bool counts) {
    using Listing = abi::DirectoryEntry;
    IRBuilder<> builder(&call);
    Type* half = builder.getInt32Ty();
    Type* word = builder.getInt64Ty();
    Value* directory =
        section.region({Binding::Kind::Region,
                        static_cast<std::uint64_t>(counts ? Fixup::Base::Arena : Fixup::Base::Directory)});
    if (counts)
        directory = builder.CreateLoad(
            builder.getPtrTy(),
            builder.CreatePtrAdd(directory,
                                 builder.getInt64(offsetof(abi::ArenaHeader, counting_directory))));
    Value* target = call.getCalledOperand();
    Value* in_file =
        builder.CreateSub(builder.CreatePtrToInt(target, word),
                          builder.CreatePtrToInt(section.region({Binding::Kind::Direct, 0}), word));
    Value* place = builder.CreateLShr(
        builder.CreateMul(builder.CreateTrunc(in_file, half), builder.getInt32(Listing::factor)),
        32 - Listing::bits);
    Value* listing = builder.CreateGEP(word, directory, builder.CreateZExt(place, word));
    Value* listed = builder.CreateZExt(builder.CreateLoad(half, listing), word);
    Value* distance = builder.CreateLoad(half, builder.CreateConstGEP1_32(half, listing, 1));
    Value* door = builder.CreatePtrAdd(directory, builder.CreateSExt(distance, word));
    call.setCalledOperand(builder.CreateSelect(builder.CreateICmpEQ(listed, in_file), door, target));
}

void export_member(SectionModule& section, const SectionModule::Member& member) {
    member.function->setLinkage(GlobalValue::ExternalLinkage);
    member.function->setVisibility(GlobalValue::HiddenVisibility);
    section.export_as(member.function->getName(), Entry::Way::Copy, member.record->entry);
}

} // namespace halo::worker
