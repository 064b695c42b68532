#include "haloctl/run/signals.hpp"

#include "base/error.hpp"

#include <unistd.h>

namespace halo {

Signals::Signals() {
    sigset_t taken;
    sigfillset(&taken);
    for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT})
        sigdelset(&taken, number);
    check(sigprocmask(SIG_BLOCK, &taken, &mask_), "block signals");
    // While SIGCHLD is ignored, the kernel discards exit statuses.
    const struct sigaction by_default{};
    check(sigaction(SIGCHLD, &by_default, &on_child_), "reset SIGCHLD");
    descriptor_ = Descriptor(check(signalfd(-1, &taken, SFD_CLOEXEC), "catch signals"));
}

signalfd_siginfo Signals::next() const {
    signalfd_siginfo info;
    check(TEMP_FAILURE_RETRY(read(descriptor(), &info, sizeof info)), "wait for a signal");
    return info;
}

void Signals::restore() const {
    sigaction(SIGCHLD, &on_child_, nullptr);
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
}

bool Signals::asks_to_end(int number) {
    struct sigaction action;
    return (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM) &&
           sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN;
}

} // namespace halo
