#pragma once

#include "shim/runtime/frames.hpp"

#include <dlfcn.h>

// The rest is looked up with this, since a static link warns of any mention of dlopen.
#pragma weak dlsym

namespace halo {

/// A C program has no unwinder until glibc or a plugin loads libgcc_s, and uses it at once, long before halod
/// could notice. This tells it of the new code first, and keeps it loaded.
///
/// It calls the loader only in a process that has attached, and only where the program is calling it anyway.
class LateUnwinder {
public:
    /// Only one thread attaches at a time.
    void add(const abi::ArenaHeader* arena, abi::Scratch* scratch) {
        const unsigned count = count_.load(std::memory_order_relaxed);
        attachments_[count % kept] = {arena, scratch};
        count_.store(count + 1, std::memory_order_release); // acquired in latest()
    }

    /// Later uses may be in a signal handler, so only the first may load it.
    void before_use() {
        if (const Attachment* attachment = used_ ? nullptr : latest();
            attachment && attachment->arena->register_frame[0] == 0)
            adopt(RTLD_NOW);
        used_ = true;
    }

    void around_loading() {
        if (latest() && latest()->scratch->late_register_frame == 0)
            adopt(RTLD_NOW | RTLD_NOLOAD);
    }

private:
    struct Attachment {
        const abi::ArenaHeader* arena;
        abi::Scratch* scratch;
    };

    /// A child, or a process that outlives halod, attaches anew while it still runs the earlier arena's code.
    static constexpr unsigned kept = 8;
    /// In the child of a fork, the thread that was registering is gone.
    static constexpr unsigned most_tries = 1'000'000;

    [[nodiscard]] const Attachment* latest() const {
        const unsigned count = count_.load(std::memory_order_acquire);
        return count ? &attachments_[(count - 1) % kept] : nullptr;
    }

    /// Leaves errno and dlerror() as a successful call of the loader would.
    static void* find_register_frame(int flags) {
        const auto open =
            dlsym ? reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_DEFAULT, "dlopen")) : nullptr;
        if (!open)
            return nullptr;
        int* error = reinterpret_cast<int* (*)()>(dlsym(RTLD_DEFAULT, "__errno_location"))();
        const int earlier = *error;
        void* library = open("libgcc_s.so.1", flags);
        void* found = library ? dlsym(library, "__register_frame_info") : nullptr;
        reinterpret_cast<decltype(&dlerror)>(dlsym(RTLD_DEFAULT, "dlerror"))();
        *error = earlier;
        return found;
    }

    void adopt(int flags) {
        const auto function = reinterpret_cast<std::uint64_t>(find_register_frame(flags));
        for (const auto& [arena, scratch] : attachments_) {
            if (function == 0 || !arena)
                return;
            scratch->late_register_frame = function;
            for (unsigned tries = 0; !register_frames(*arena, *scratch) && tries < most_tries; ++tries)
                __builtin_ia32_pause();
        }
    }

    Attachment attachments_[kept]{};
    std::atomic<unsigned> count_ = 0;
    std::atomic<bool> used_ = false;
};

} // namespace halo
