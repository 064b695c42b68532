#pragma once

#include "base/address_range.hpp"

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

namespace halo {

struct Process;

/// The new code that one module of a process has been given. The children of a fork inherit it.
class GivenCode {
public:
    struct Code {
        std::string section; ///< its ID
        std::string root;
        std::string configuration;
        AddressRange range; ///< empty for code that an earlier halod, or a parent, put in
        bool on_trial = false;
    };

    GivenCode(std::string program, std::string digest)
        : program(std::move(program)), digest(std::move(digest)) {}

    /// The process may run this from now on, and any earlier trial of its section is over.
    void note(Code code);
    /// The section is back on its original code.
    void end_trial(const std::string& section);
    [[nodiscard]] const Code* at(std::uint64_t address) const;
    /// What is on trial, or else what came last; null if it has had no code.
    [[nodiscard]] const Code* newest() const;
    /// From the lowest to the highest address of its code.
    [[nodiscard]] AddressRange span() const;
    /// Grows with each change.
    [[nodiscard]] unsigned revision() const { return revision_; }

    const std::string program;               ///< its key
    const std::string digest;                ///< of the module's file
    std::map<pid_t, const Process*> sharers; ///< the forked children that map the arena too

private:
    std::vector<Code> code_;
    unsigned revision_ = 0;
};

} // namespace halo
