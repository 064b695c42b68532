#pragma once

#include "format/records.hpp"
#include "target/memory.hpp"

#include <functional>

namespace halo {

/// Decides where the calls of one module's gated functions go.
///
/// All state is in the process, so it survives a restart of halod and is inherited by a fork. A slot serves
/// one function for good: however late a thread acts on a gate that it has read, it reaches a version of that
/// function. Nothing is written unless the process holds the very check that the record describes.
class Gates {
public:
    /// `memory` must outlive the object. `slots` is an address in the process.
    Gates(const ProcessMemory& memory, std::uint64_t bias, std::uint64_t slots)
        : memory_(memory), bias_(bias), slots_(slots) {}

    /// Sends the function's calls to an address in the process; 0 is its own body.
    void route(const FunctionRecord& function, std::uint64_t target) const;
    /// The slot that the function's gate selects; 0 if it is closed.
    [[nodiscard]] std::uint8_t slot_of(const FunctionRecord& function) const {
        return memory_.read<std::uint8_t>(bias_ + function.gate);
    }
    /// Selects a slot that slot_of() once gave, unless the module has been loaded anew since.
    void reopen(const FunctionRecord& function, std::uint8_t slot) const;
    /// Closes the open gates that `keep` does not want, whoever opened them.
    void close_all(const std::vector<FunctionRecord>& functions,
                   const std::function<bool(const FunctionRecord&)>& keep = nullptr) const;

private:
    void verify(const FunctionRecord& function, bool closing) const;

    const ProcessMemory& memory_;
    std::uint64_t bias_;
    std::uint64_t slots_;
};

} // namespace halo
