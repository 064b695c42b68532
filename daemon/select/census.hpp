#pragma once

#include "elf/catalog.hpp"
#include "model/image.hpp"
#include "select/call_path.hpp"
#include "select/hot_set_choice.hpp"

namespace halo {

/// Finds all the functions that a program calls. Samples would miss most of a large program's, so each gate
/// leads for a while to a probe that counts its first few thousand calls.
class Census {
public:
    /// The catalog must outlive the object. `gates` are those to be probed, in order of gate.
    Census(const Catalog& catalog, std::vector<const FunctionRecord*> gates);

    [[nodiscard]] const Image& probes() const { return probes_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    /// Adds probes that lie at `start` to the routes that a process has, which include all the census's
    /// gates.
    [[nodiscard]] Routes routes(std::uint64_t start, Routes routes) const;

    /// Takes the samples of the processes in which the probes run.
    void sampled(const CallPath& path, Seconds weight);
    /// Takes the probes' counters, of this run of the program or a later one.
    void counted(std::span<const char> counters);

    /// A `hurried` census makes do with less of the program's time.
    [[nodiscard]] bool has_enough(bool hurried) const;
    [[nodiscard]] HotSetChoice result() const;

private:
    Tally& tally_of(const FunctionRecord& function);

    const Catalog& catalog_;
    std::vector<const FunctionRecord*> gates_;
    Image probes_;
    std::string name_; ///< of those
    std::map<FunctionId, Tally> tallies_;
    Seconds total_{};
    Seconds grew_{}; ///< what that was when the last function turned up
};

} // namespace halo
