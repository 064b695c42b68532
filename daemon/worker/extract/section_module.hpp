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

    enum class Form : std::uint8_t {
        Section,
        Interface, ///< the members are declarations with their calling conventions
        Shard,     ///< the first member is no different from the others, and none is exported yet
    };

    /// `members` are entries of functions that have records, the root first.
    SectionModule(ProgramFile& program, llvm::ArrayRef<std::uint64_t> members, Form form = Form::Section);

    [[nodiscard]] ProgramFile& program() const { return program_; }
    [[nodiscard]] llvm::Module& module() const { return *module_; }
    [[nodiscard]] llvm::ArrayRef<Member> members() const { return members_; }
    [[nodiscard]] bool is_shard() const { return form_ == Form::Shard; }
    [[nodiscard]] const Member& root() const { return members_.front(); }
    [[nodiscard]] const Member* member(std::uint64_t entry) const;

    /// What a pointer to this member holds in the process.
    llvm::GlobalValue* address_of(const Member& member);
    /// The member's original code, past its gate if that may lead to this copy.
    llvm::FunctionCallee original_of(const Member& member);
    /// A function that has a record, or its copy or door in another part of the image, for `call` to go to.
    llvm::GlobalValue* declare_callee(Binding binding, const llvm::CallBase& call);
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
    /// Something else of halod's or of the module's, as an array of words.
    llvm::GlobalVariable* region(Binding binding);
    void bind(const llvm::GlobalValue& declaration, Binding binding);
    void bind(llvm::StringRef symbol, Binding binding) { bindings_[symbol] = binding; }
    /// Has a symbol listed among the image's entries.
    void export_as(llvm::StringRef symbol, Entry::Way way, std::uint64_t function);
    [[nodiscard]] const llvm::StringMap<Entry>& exports() const { return exports_; }
    /// By the symbol's name in the object file.
    [[nodiscard]] std::optional<Binding> binding(llvm::StringRef symbol) const;

private:
    class Materializer;

    void copy_body(const Member& member, llvm::Function& source);
    void bind_calls(const llvm::Function& source, llvm::ValueToValueMapTy& to_copy);
    llvm::GlobalValue* declare(Binding binding, const llvm::GlobalValue& like);
    llvm::Function* declare_accessor(Binding binding);

    ProgramFile& program_;
    Form form_;
    std::unique_ptr<llvm::Module> module_;
    std::vector<Member> members_;
    std::map<std::uint64_t, std::size_t> member_indices_;
    std::map<Binding, llvm::GlobalValue*> declarations_;
    llvm::StringMap<Binding> bindings_;
    llvm::StringMap<Entry> exports_;
};

} // namespace halo::worker
