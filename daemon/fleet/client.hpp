#pragma once

#include "fleet/courier.hpp"
#include "fleet/messages.hpp"

#include <poll.h>

#include <deque>

namespace halo::fleet {

/// halod's side of the fleet. The owner waits for wanted() or for the time that step() returned, and also
/// steps after calls to consult() and report().
///
/// The relay is untrusted. It may answer each request once, in time and within the limits of messages.hpp;
/// otherwise it is dropped, and a new one is tried after a growing pause.
class Client final : public Fleet {
public:
    static constexpr unsigned queue_limit = 1024;
    static constexpr Seconds refresh = 500ms;
    /// A subject that is not consulted for this long is no longer being searched.
    static constexpr Seconds lapse = 2s;
    static constexpr Seconds housekeeping = 1min;

    /// Touches nothing until it has a URL.
    Client(Relay relay, const std::filesystem::path& state_directory);

    /// An empty URL leaves the fleet. Findings that wait go to a new one.
    void configure(const FleetSettings& settings);

    std::optional<Advice> consult(const std::string& subject) override;
    void report(const std::string& subject, const Finding& finding) override;
    void publish(const std::string& subject, const Decree& decree) override;
    std::optional<RulingMap> take_rulings() override { return std::exchange(rulings_, std::nullopt); }
    [[nodiscard]] std::optional<FleetStatus> status() const override;
    [[nodiscard]] Seconds cpu_time() const override;

    /// For all that is larger than findings. It has the same settings.
    Courier& courier() { return courier_; }

    [[nodiscard]] pollfd wanted() const { return {.fd = link_ ? link_->descriptor() : -1, .events = POLLIN}; }
    /// Returns when more is due.
    Time step(Time now);

    /// Ends all searches, so that the next steps tell the other hosts.
    void withdraw();
    /// Whether a request is yet to be answered.
    [[nodiscard]] bool is_busy() const { return pending_.has_value(); }

private:
    struct Topic {
        std::map<Configuration, double> unsent; ///< each stays until the server has it
        std::optional<Advice> advice;
        unsigned ignored = 0;
        bool consulted = false; ///< since the last step
        Time searched_until{};
        Time due{}; ///< of its next request
    };
    using Topics = std::map<std::string, Topic>;

    struct Pending {
        std::string subject;
        Request request;
        Time deadline;
    };

    [[nodiscard]] unsigned queued() const;
    void drop_slowest();
    void age_topics();
    /// The subject whose request is due first, which is empty for housekeeping.
    std::pair<std::string, Time&> next_request();
    void send(const std::string& subject, Request request);
    void ask();
    void listen();
    void accept(const Pending& asked, Reply reply);
    void fail(const std::string& why);
    void hang_up();

    Relay relay_;
    Courier courier_{relay_};
    std::filesystem::path state_directory_;
    FleetSettings settings_;
    std::string host_;
    Topics topics_;
    unsigned dropped_ = 0;
    std::deque<std::pair<std::string, Decree>> decrees_; ///< each stays until the server has it
    std::optional<RulingMap> rulings_{std::in_place};    ///< without a fleet, the news is that there are none

    std::optional<Link> link_;
    std::optional<Pending> pending_;
    std::optional<std::string> trouble_;
    Time now_{}; ///< of the last step
    Time housekeeping_due_{};
    Time resting_until_{};
    Seconds rest_{};
    Seconds past_cpu_time_{};
};

} // namespace halo::fleet
