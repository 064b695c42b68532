#pragma once

#include "build/job_source.hpp"
#include "build/order.hpp"
#include "build/worker.hpp"
#include "fleet/courier.hpp"
#include "model/fleet.hpp"

namespace halo {

/// Has jobs compiled by the hosts whose keys are in `fleet.compilers`.
///
/// A job that comes to nothing is for this host to compile. Unless the job itself failed, so are those that
/// follow, for ten times as long as it was waited for.
class Outsourcing {
public:
    /// One job that is under way.
    struct Ticket {
        std::string id;
        Time sent;
        Time deadline;
        Time next_look{};
        std::future<std::optional<Answer>> look;
    };

    /// `build` is that of this host's workers.
    Outsourcing(fleet::Courier& courier, std::string build) : courier_(courier), build_(std::move(build)) {}

    enum class State : std::uint8_t { Closed, Opening, Open };
    /// Before the first job, a worker has to say which processor this host has.
    State state(Time now);

    /// Nothing if its files are too large.
    std::optional<Ticket> send(Job job, const JobFiles& files, const std::string& audience, Time now);
    /// Nothing while it is under way. It has come to nothing if the result has an error.
    std::optional<Answer> answer(Ticket& ticket, Time now);

    void report(FleetStatus& status) const;

private:
    Answer give_up(const std::string& why, Seconds waited, Time now);

    fleet::Courier& courier_;
    std::string build_;
    std::optional<Worker> describer_;
    std::optional<Processor> processor_;
    Time closed_until_{};
    unsigned answered_ = 0;
    std::optional<std::string> trouble_;
};

} // namespace halo
