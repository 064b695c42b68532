#pragma once

#include "base/descriptor.hpp"

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <map>
#include <optional>

namespace halo::stress {

/// Follows all later descendants of a process with ptrace, so that a thread can wait for its code however
/// short its life. Their parents see nothing of that, and their signals reach them as ever. They are killed
/// when the tracer ends.
class Tracer {
public:
    /// But for Gone, the thread stands still until resume() or detour().
    struct Event {
        enum class Kind : std::uint8_t {
            Started,  ///< a new program has loaded its libraries, and is at its entry point
            Held,     ///< in host::hold_code
            Returned, ///< from a detour
            Faulted,  ///< `signal` is about to be delivered
            Exiting,  ///< its memory is still there
            Gone,     ///< by an exec or an exit, or killed by `signal`
        };

        Kind kind{};
        pid_t thread = 0;
        std::uint64_t address = 0;
        int signal = 0;
    };

    explicit Tracer(pid_t ancestor);

    /// Readable when there may be events.
    [[nodiscard]] int descriptor() const { return child_signals_.get(); }
    std::optional<Event> next();

    static void resume(pid_t thread, int signal = 0);
    /// Has a thread call `from` and run until it comes to `until`, then puts it back as it was.
    void detour(pid_t thread, std::uint64_t from, std::uint64_t until);

private:
    struct Saved {
        user_regs_struct registers;
        std::string vectors;
        std::uint64_t signal_mask;
    };

    std::optional<Event> interpret(pid_t thread, int status);
    std::optional<Event> on_signal(pid_t thread, int signal);

    Descriptor child_signals_;
    std::map<pid_t, Saved> detours_;
};

} // namespace halo::stress
