#pragma once

#include "base/address_range.hpp"
#include "elf/records.hpp"
#include "target/memory.hpp"

#include <functional>
#include <span>

namespace halo {

/// Where the calls of one gated function are to go.
struct Route {
    std::uint64_t gate = 0;   ///< its address in the file
    std::uint64_t target = 0; ///< in the process; 0 is the function's own body
};
/// In order of gate.
using Routes = std::vector<Route>;

/// Decides where the calls of one module's gated functions go.
///
/// All state is in the process, so it survives a restart of halod and is inherited by a fork. However late a
/// thread acts on a gate that it has read, it reaches a version of that function. Nothing is written unless
/// the process holds the very check that the record describes.
class Gates {
public:
    /// `memory` must outlive the object.
    Gates(const ModuleMemory& memory, std::uint64_t bias) : memory_(memory), bias_(bias) {}

    /// Sends the function's calls to an address in the process; 0 is its own body.
    void route(const FunctionRecord& function, std::uint64_t target) const;
    /// Whether its calls go elsewhere than to its own body.
    [[nodiscard]] bool is_diverted(const FunctionRecord& function) const;
    /// Whether its next call looks into the mailbox, before it goes where it would have gone.
    void set_waking(const FunctionRecord& function, bool waking) const;
    /// Stops all waking, and closes the open gates that `keep` does not want, whoever opened them.
    void close_all(const std::vector<FunctionRecord>& functions,
                   const std::function<bool(const FunctionRecord&)>& keep = nullptr) const;
    /// The same for all words of the file's section of gates.
    void close_all(AddressRange section) const;

    /// These change thousands of gates in a few writes, and take only those that Catalog::sound_gates()
    /// lists.
    void route_all(const Routes& routes) const;
    void set_all_waking(std::span<const FunctionRecord* const> functions, bool waking) const;

private:
    /// Lets `change` edit the words from one gate to another, and writes them back.
    void rewrite(std::uint64_t first, std::uint64_t last,
                 const std::function<void(std::span<std::uint64_t>)>& change) const;
    void verify(const FunctionRecord& function) const;
    void set(const FunctionRecord& function, std::uint8_t bits, std::uint64_t target) const;

    const ModuleMemory& memory_;
    std::uint64_t bias_;
};

} // namespace halo
