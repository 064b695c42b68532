#pragma once

#include "worker/extract/section_module.hpp"

/// How the calls of a shard reach the rest of its image.
namespace halo::worker {

/// Knows which function of the program each direct call of a shard stands for.
class Callees {
public:
    explicit Callees(const SectionModule& section);

    /// The entry of the callee, be that a member or not; nothing unless it has a record.
    [[nodiscard]] std::optional<std::uint64_t> of(const llvm::CallBase& call) const;

private:
    const SectionModule& section_;
    llvm::DenseMap<const llvm::Value*, std::uint64_t> members_;
};

llvm::SmallVector<llvm::CallBase*> calls_in(llvm::Function& function);

/// Makes a call through a pointer go to the door of its target, if the image's directory lists one. The
/// instrumented image is the one that `counts`.
void call_through_directory(SectionModule& section, llvm::CallBase& call, bool counts);

/// Lets other parts of the image call a member.
void export_member(SectionModule& section, const SectionModule::Member& member);

} // namespace halo::worker
