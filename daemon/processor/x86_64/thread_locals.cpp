#include "base/bytes.hpp"
#include "processor/x86_64/parts.hpp"

using namespace llvm;

namespace halo::worker::x86_64 {
namespace {

/// The forms are those of the x86-64 ABI, before and after a linker relaxes them.
class Decoder {
public:
    Decoder(StringRef code, std::uint64_t address) : address_(address), code_(code), rest_(code) {}

    std::optional<ThreadLocalAccess> decode() {
        ThreadLocalAccess access;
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
        // glibc keeps the thread's table of blocks after the thread pointer.
        access.read_base = access.block_slot ? "movq %fs:8, $0" : "movq %fs:0, $0";
        return (!pushed || take("\x59")) && take("\xc3") ? std::optional(access) : std::nullopt;
    }

private:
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

} // namespace

std::optional<ThreadLocalAccess> decode_accessor(StringRef code, std::uint64_t address) {
    return Decoder(code, address).decode();
}

} // namespace halo::worker::x86_64
