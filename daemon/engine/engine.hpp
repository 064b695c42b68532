#pragma once

#include "base/clock.hpp"
#include "engine/options.hpp"
#include "model/control.hpp"

#include <memory>
#include <vector>

namespace halo {

/// What `status` says of the configuration.
struct ConfigFiles {
    std::vector<std::string> policies;
    std::vector<std::string> errors;
};

/// Joins the sampler, the processes, the workers and the search. Single-threaded: the owner waits for the
/// descriptors or for the time that step() returned, then calls step() again, also after a bus call.
class Engine : public Control {
public:
    /// Starts sampling; throws if the machine does not allow it.
    static std::unique_ptr<Engine> start(EngineOptions options);

    /// It stays the same.
    [[nodiscard]] virtual int sampler_descriptor() const = 0;
    [[nodiscard]] virtual std::vector<int> worker_descriptors() const = 0;
    /// Whether take_changes() would give any.
    [[nodiscard]] virtual bool has_changes() const = 0;
    /// Does what is due, and returns when more will be.
    virtual Time step(Time now) = 0;
    /// The same for the processes that are about to attach. It is cheap, and due far more often.
    virtual Time answer_knocks(Time now) = 0;
    /// Applies new settings at once, and takes out the code that they no longer allow.
    virtual void reconfigure(BudgetSettings budget, PolicyLookup policy) = 0;
    virtual void describe(const ConfigFiles& files) = 0;
    /// Ends all experiments and leaves the winners in.
    virtual void shut_down() = 0;
};

} // namespace halo
