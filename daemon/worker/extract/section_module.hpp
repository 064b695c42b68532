#pragma once

#include "worker/load/program_file.hpp"

#include <llvm/IR/InstrTypes.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace halo::worker {

/// Copies of a root and some of its callees, from any of the program's files, in one module.
///
/// Only direct calls reach the copies. Every other mention of a function, and every variable, is a
/// declaration that is bound to the live object, with one declaration for each address, so addresses compare
/// as they did.
class SectionModule {
public:
    struct Member {
        const FunctionRecord* record;
        llvm::Function* function;
    };

    static constexpr char entry_name[] = "halo.entry";

    /// Without bodies, the members are declarations with their calling conventions.
    enum class Bodies : bool { Without, With };

    /// `members` are entries of functions that have records, the root first.
    SectionModule(ProgramFile& program, llvm::ArrayRef<std::uint64_t> members, Bodies bodies = Bodies::With);

    [[nodiscard]] ProgramFile& program() const { return program_; }
    [[nodiscard]] llvm::Module& module() const { return *module_; }
    [[nodiscard]] llvm::ArrayRef<Member> members() const { return members_; }
    [[nodiscard]] const Member& root() const { return members_.front(); }
    [[nodiscard]] const Member* member(std::uint64_t entry) const;

    /// What a pointer to this member holds in the process.
    llvm::GlobalValue* address_of(const Member& member);
    /// The member's original code, past its gate if it is the root.
    llvm::FunctionCallee original_of(const Member& member);
    /// The entry of the original function that a call goes to, if it is direct and within the module.
    [[nodiscard]] std::optional<std::uint64_t> callee_outside(const llvm::CallBase& call) const;
    /// Whether the build's optimizer knew the body of the function that a call goes to.
    static bool was_seen_through(const llvm::CallBase& call);
    /// Sends the calls of these members back to their original code.
    void drop(llvm::function_ref<bool(const Member&)> unwanted);

    /// For a loop: returns the number of iterations in a chunk.
    llvm::FunctionCallee chunk();
    /// An array of words that halod allocates for the image.
    llvm::GlobalVariable* counters();
    void bind(const llvm::GlobalValue& declaration, Binding binding);
    /// By the symbol's name in the object file.
    [[nodiscard]] std::optional<Binding> binding(llvm::StringRef symbol) const;

private:
    class Materializer;

    void copy_body(const Member& member, llvm::Function& source);
    void bind_calls(const llvm::Function& source, llvm::ValueToValueMapTy& to_copy);
    llvm::GlobalValue* declare(Binding binding, const llvm::GlobalValue& like);
    llvm::Function* declare_accessor(Binding binding);

    ProgramFile& program_;
    std::unique_ptr<llvm::Module> module_;
    std::vector<Member> members_;
    std::map<std::uint64_t, std::size_t> member_indices_;
    std::map<Binding, llvm::GlobalValue*> declarations_;
    llvm::StringMap<Binding> bindings_;
};

} // namespace halo::worker
