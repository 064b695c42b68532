#pragma once

#include "admit/process.hpp"
#include "attach/invitation.hpp"
#include "attach/linkage.hpp"
#include "attach/placed_code.hpp"
#include "attach/renewal.hpp"
#include "attach/thread_permit.hpp"
#include "base/error.hpp"
#include "model/version.hpp"
#include "target/gates.hpp"
#include "target/perf_symbols.hpp"

#include <functional>
#include <set>

namespace halo {

/// One program or library in one process: its gates and, once it has attached, its arena.
///
/// A process can end or change at any moment, so any method may throw. Callers go through attempt().
class Instance {
public:
    /// The program that the module is a copy of.
    struct Owner {
        const Catalog& catalog;
        std::string key;
        PlacedCode::IsRoot is_root;
    };

    /// The process, the catalog and the invitations must outlive the object.
    Instance(Process& process, const Module& module, Owner owner, Invitations& invitations);
    Instance(const Instance&) = delete;

    [[nodiscard]] Process& process() const { return process_; }
    [[nodiscard]] const Catalog& catalog() const { return catalog_; }
    [[nodiscard]] AddressRange range() const { return range_; }
    [[nodiscard]] std::uint64_t bias() const { return bias_; }

    /// Runs `work`, and returns whether it succeeded. A failure becomes the process's reason, and the
    /// instance rests for a time that grows while failures go on.
    bool attempt(Time now, const std::function<void()>& work);
    [[nodiscard]] bool resting(Time now) const { return now < rest_until_; }
    [[nodiscard]] bool attached() const { return attached_; }
    [[nodiscard]] bool is_invited() const { return invitation_.has_value(); }
    /// It still runs a winner that a parent, or an earlier halod, put in.
    [[nodiscard]] bool inherited() const { return !inherited_.empty(); }
    [[nodiscard]] bool ready(Time now) const { return attached_ && !resting(now); }
    /// Whether the module has been unloaded or loaded anew since it attached, or it needs a fresh arena.
    [[nodiscard]] bool stale() const;

    [[nodiscard]] Renewal& renewal() { return renewal_; }

    /// Asks the process to attach at its next call of one of these, unless it has; then follows its progress.
    void attach(Time now, std::span<const FunctionRecord* const> through);
    /// The same at its next call of any function that has a gate. That also serves a parent which does little
    /// but fork.
    void attach_anywhere(Time now);
    /// Whether the process is likely to be in the middle of attaching, or waits for its turn to be asked.
    [[nodiscard]] bool waking(Time now) const {
        return !attached_ && ((invitation_ && now < woken_ + 1s) || invitations_.is_ration_spent());
    }
    /// The descriptors, once, for the token of a pending request.
    std::optional<Regions> admit(std::string_view token);

    /// Closes the open gates that `keep` does not want, whoever opened them.
    void close_gates(const std::function<bool(const FunctionRecord&)>& keep = nullptr);
    void route(const FunctionRecord& function, std::uint64_t target);
    /// Whether the function's gate is open, though this instance has not attached; if so, it is inherited().
    bool inherits(const FunctionRecord& function);
    /// Its process maps the arena of that instance, which is then asked about the code there.
    void borrow_from(const std::shared_ptr<Instance>& lender);
    [[nodiscard]] std::shared_ptr<Instance> lender() const { return lender_.lock(); }
    [[nodiscard]] GivenCode& given_code();
    /// Throws if the process has become another user's.
    void check_user();

    /// These need an attached instance.
    [[nodiscard]] Arena& arena() { return *arena_; }
    [[nodiscard]] Linkage& linkage() { return *linkage_; }
    /// Places a version once.
    const Placement& place(SectionRoot section, const Version& version, Arena::Use use = Arena::Use::Lasting);
    /// Places the parts of a hot set's image once, and gives their places in the same order.
    /// Each of the `names` stands for the parts up to its own.
    const std::vector<Placement>& place(std::span<const std::string> names,
                                        std::span<const Image* const> parts, Arena::Use use);
    void route_all(const Routes& routes);
    /// The memory of a child that has inherited the whole arena; nothing for any other process.
    [[nodiscard]] std::optional<ModuleMemory> reach_heir(pid_t child) const;
    /// Throws unless all that map the arena are still of its user.
    void check_users();
    /// Null if it has not been placed.
    [[nodiscard]] const Placement* placement(SectionRoot section, const std::string& version) const {
        return placed_.find(section, version);
    }
    const Placement& probe(const FunctionRecord& function);
    void allow_threads(unsigned most, Time now) {
        thread_permit_.renew(*arena_, *process_.image, invitations_, most, now);
    }
    /// Throws unless the harness can time calls in this process, unseen by other users.
    void check_trials_allowed();

    /// The version that holds an address in the process, or null.
    [[nodiscard]] const PlacedCode::Entry* version_at(std::uint64_t address) const {
        const auto lender = lender_.lock();
        return (lender ? lender->placed_ : placed_).at(address);
    }
    [[nodiscard]] const ModuleMemory& memory() const { return memory_; }

private:
    /// `set_waking` marks the gates while the request stands.
    void invite(Time now, bool is_idle, const std::function<void()>& set_waking);
    void wake(Time now);
    void stop_waking();
    void withdraw();
    /// Withdraws it if it has failed.
    Invitation::Progress follow_invitation();
    void check_sharers();

    Process& process_;
    const Catalog& catalog_;
    std::string program_; ///< its key
    uid_t uid_;
    Invitations& invitations_;
    std::uint64_t bias_;
    AddressRange range_;
    ModuleMemory memory_;
    Gates gates_;
    PlacedCode placed_;
    Renewal renewal_;
    ThreadPermit thread_permit_;

    std::optional<Invitation> invitation_;
    std::optional<Linkage> linkage_;
    std::optional<Arena> arena_;
    std::optional<PerfSymbols> perf_symbols_;
    std::shared_ptr<const ProcessImage::GeneratedCode> explainer_;
    std::vector<const FunctionRecord*> waking_through_;
    bool wakes_anywhere_ = false;
    unsigned news_of_forks_ = 0; ///< since it began to
    Time last_news_of_fork_;
    std::weak_ptr<Instance> lender_;
    std::map<std::string, std::vector<Placement>> images_;
    std::set<const FunctionRecord*> inherited_; ///< the roots of winners, until it has attached
    unsigned requests_ = 0;
    Time woken_{};
    Time next_poll_{};
    Time next_request_{};
    unsigned unanswered_ = 0; ///< requests in a row at which nobody knocked
    bool attached_ = false;
    bool shared_with_stranger_ = false;
    std::shared_ptr<GivenCode> given_code_;
    std::map<std::uint64_t, Placement> probes_;

    Time rest_until_{};
    Seconds rest_{};
    std::string failure_;
};

} // namespace halo
