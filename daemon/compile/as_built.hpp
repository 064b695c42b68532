#pragma once

#include <llvm/IR/Function.h>

namespace halo::compile {

/// Real programs work for reasons that their IR does not state: the compiler could not see into another file,
/// did not optimize, or did not know a value. This states them, so that new code keeps them.
class AsBuilt {
public:
    /// `file` is the IR of one source file, and `id` sets it apart from the program's others.
    AsBuilt(const llvm::Module& file, std::uint64_t id);

    /// Takes each function of the file once.
    void keep(llvm::Function& function);

private:
    llvm::MDNode* own_type(llvm::MDNode* node);

    std::uint64_t id_;
    bool implements_an_idiom_;
    llvm::DenseMap<llvm::MDNode*, llvm::MDNode*> own_types_;
};

} // namespace halo::compile
