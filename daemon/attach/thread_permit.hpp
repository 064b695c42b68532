#pragma once

#include "attach/invitations.hpp"
#include "sample/unwinder.hpp"
#include "target/arena.hpp"

namespace halo {

/// Tells the new code of one arena how many threads it may use. That code minds the affinity itself.
class ThreadPermit {
public:
    /// The policy allows `most`. Looks at the process's quota and its seccomp filters now and then.
    void renew(Arena& arena, const ProcessImage& process, Invitations& invitations, unsigned most, Time now);

private:
    std::optional<std::uint64_t> dlsym_; ///< 0 if the process has none
    Time next_look_{};
    std::string refusal_;
};

} // namespace halo
