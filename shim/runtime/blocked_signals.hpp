#pragma once

#include "shim/processor/native.hpp"

namespace halo {

/// Keeps signal handlers from running in this thread.
class BlockedSignals {
public:
    BlockedSignals() {
        const unsigned long all = ~0UL;
        system_call(SYS_rt_sigprocmask, 0 /* SIG_BLOCK */, &all, &mask_, sizeof mask_);
    }
    BlockedSignals(const BlockedSignals&) = delete;
    ~BlockedSignals() { system_call(SYS_rt_sigprocmask, 2 /* SIG_SETMASK */, &mask_, 0, sizeof mask_); }

private:
    unsigned long mask_ = 0;
};

} // namespace halo
