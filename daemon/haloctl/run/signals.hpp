#pragma once

#include "base/descriptor.hpp"

#include <sys/signalfd.h>

#include <csignal>

namespace halo {

/// Takes this process's signals for the rest of its life, and remembers how it had them.
/// Those of job control are left alone, so that haloctl stops and continues with its command.
class Signals {
public:
    Signals();

    [[nodiscard]] int descriptor() const { return descriptor_.get(); }
    /// Waits for one.
    [[nodiscard]] signalfd_siginfo next() const;
    /// For a child between fork and exec.
    void restore() const;

    /// Whether this is a request to terminate that haloctl was not told to ignore, as by nohup.
    static bool asks_to_end(int number);

private:
    sigset_t mask_;
    struct sigaction on_child_;
    Descriptor descriptor_;
};

} // namespace halo
