#pragma once

#include "shim/abi/file.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/Module.h>

#include <vector>

namespace halo::plugin {

/// Writes an abi::Record for each function: where it is, and where the linker put all that it names.
///
/// New code binds to those answers, never to names, so statics, weak symbols, symbol versions and
/// interposition mean what they meant to the original. A record is dropped with its function and names only
/// what the function does, so it keeps nothing alive under --gc-sections.
class Records {
public:
    struct Subject {
        llvm::Function* code;     ///< in the module that is being compiled
        const llvm::Function* ir; ///< in the embedded copy
        llvm::GlobalVariable* gate = nullptr;
        llvm::Function* holder = nullptr;
        unsigned depth = 0;
    };

    explicit Records(llvm::Module& module) : module_(module) {}

    void add(const Subject& subject);
    /// The container's table of names, complete after the last add().
    [[nodiscard]] llvm::StringRef names() const { return names_; }
    void emit(llvm::GlobalVariable& container);

private:
    struct Pending {
        Subject subject;
        unsigned name;
        llvm::SmallVector<std::pair<unsigned, llvm::Constant*>> references;
    };

    unsigned index(llvm::StringRef name);

    llvm::Module& module_;
    std::string names_;
    llvm::StringMap<unsigned> indices_;
    std::vector<Pending> pending_;
};

} // namespace halo::plugin
