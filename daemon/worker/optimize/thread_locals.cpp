#include "worker/optimize/thread_locals.hpp"

#include "base/bytes.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// How an accessor finds its variable. The forms are those of the x86-64 ABI, before and after a linker
/// relaxes them.
struct Access {
    std::optional<std::uint64_t>
        block_slot; ///< holds the number of a block; else the base is the thread pointer
    std::optional<std::uint64_t> offset_slot; ///< holds an offset to add
    std::int64_t offset = 0;
};

class Decoder {
public:
    Decoder(const ModuleFile& file, std::uint64_t address)
        : address_(address), code_(file.bytes(address, longest)), rest_(code_) {}

    std::optional<Access> decode() {
        Access access;
        take("\xf3\x0f\x1e\xfa");         // endbr64
        const bool pushed = take("\x50"); // push %rax
        if (take("\x66\x48\x8d\x3d")) {   // general dynamic: lea index(%rip), %rdi; call
            access.block_slot = target();
            access.offset_slot = *access.block_slot + sizeof(std::uint64_t);
            if (!skip_call("\x66\x66\x48\xe8", "\x66\x48\xff\x15"))
                return std::nullopt;
        } else if (take("\x48\x8d\x3d")) { // local dynamic: the same, for the start of the block
            access.block_slot = target();
            if (!skip_call("\xe8", "\xff\x15"))
                return std::nullopt;
        } else {
            rest_ = rest_.ltrim('\x66');
            if (!take(StringRef("\x64\x48\x8b\x04\x25\0\0\0\0", 9))) // mov %fs:0, %rax
                return std::nullopt;
            if (take("\x48\x03\x05")) // add slot(%rip), %rax
                access.offset_slot = target();
        }
        if (take("\x48\x8d\x80") || take("\x48\x81\xc0")) // lea or add a constant
            access.offset = number();
        return (!pushed || take("\x59")) && take("\xc3") ? std::optional(access) : std::nullopt;
    }

private:
    static constexpr std::uint64_t longest = 40;

    bool take(StringRef bytes) { return rest_.consume_front(bytes); }
    std::int32_t number() { return read_at<std::int32_t>(std::exchange(rest_, rest_.substr(4)), 0); }
    std::uint64_t target() {
        const std::int32_t distance = number();
        return address_ + (code_.size() - rest_.size()) + distance;
    }
    bool skip_call(StringRef direct, StringRef through_slot) {
        const bool found = take(direct) || take(through_slot);
        rest_ = rest_.substr(4);
        return found;
    }

    std::uint64_t address_;
    StringRef code_;
    StringRef rest_;
};

Value* emit(const Access& access, SectionModule& section, IRBuilder<>& builder) {
    Type* word = builder.getInt64Ty();
    Type* pointer = builder.getPtrTy();
    const auto read = [&](std::uint64_t slot) {
        if (!access.block_slot || library_of(slot) != 0)
            return builder.CreateLoad(word, section.region({Binding::Kind::Direct, slot}));
        Value* module =
            section.region({Binding::Kind::Region, static_cast<std::uint64_t>(Fixup::Base::LastingModule)});
        return builder.CreateLoad(word, builder.CreatePtrAdd(module, builder.getInt64(slot)));
    };
    // glibc keeps the thread's table of blocks after the thread pointer, with two words for each block.
    CallInst* from_thread = builder.CreateCall(
        InlineAsm::get(FunctionType::get(pointer, false),
                       access.block_slot ? "movq %fs:8, $0" : "movq %fs:0, $0", "=r", true));
    from_thread->setDoesNotThrow();
    Value* address = from_thread;
    if (access.block_slot)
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
            binding ? Decoder(section.program().file_of(binding->address), binding->address).decode()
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
