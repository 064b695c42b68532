#pragma once

#include "attach/instance.hpp"
#include "select/section_choice.hpp"

#include <set>

namespace halo {

/// Finds the roots of new sections. Samples say where the time goes; short counting probes say which of the
/// functions there are entered often enough to swap.
class Discovery {
public:
    /// Both must outlive the object.
    Discovery(const Catalog& catalog, const ContextTree& tree) : catalog_(catalog), tree_(tree) {}

    /// The gates worth a probe, if a look is due and some heat lies outside the `existing` roots. If
    /// there is a list of the `only` functions, they are of those and of their loops.
    std::vector<const FunctionRecord*> candidates(Time now, std::span<const FunctionId> existing,
                                                  const std::vector<FunctionId>* only = nullptr);
    /// Never offers this function again, and looks for another root soon.
    void reject(FunctionId root);

    void start(Instance& instance, std::span<const FunctionRecord* const> gates, Time now);
    [[nodiscard]] bool probing() const { return !probes_.empty(); }
    /// Nothing until the probes have run long enough.
    std::optional<std::vector<ChosenSection>> step(Instance& instance, Time now,
                                                   std::span<const FunctionId> existing);
    /// What the probes had shown when their process went away.
    std::vector<ChosenSection> cut_short(Time now, std::span<const FunctionId> existing);
    void cancel() { probes_.clear(); }

private:
    struct Probe {
        const FunctionRecord* gate;
        double rate = 0;
        std::uint32_t count = 0;
    };

    [[nodiscard]] std::vector<ChosenSection> choose(std::span<const Probe> probes, double cores,
                                                    std::span<const FunctionId> existing) const;
    void rest(Seconds patience, Time now);

    const Catalog& catalog_;
    const ContextTree& tree_;
    std::set<FunctionId> rejected_;
    std::vector<Probe> probes_;
    Time started_{};
    Time next_look_{};
    Seconds patience_ = 1s;
    unsigned fruitless_runs_ = 0; ///< in a row
};

} // namespace halo
