#pragma once

#include "admit/arrivals.hpp"
#include "engine/program.hpp"

namespace halo {

/// The programs that are being tuned, and the instances that join admitted processes to them.
class Programs {
public:
    /// One module of a process.
    struct Member {
        Program* program;
        std::shared_ptr<Instance> instance;
    };

    /// The references must outlive the object.
    Programs(Store& store, Invitations& invitations, Arrivals& arrivals, Program::MakeParts make_parts);

    /// Brings the instances of an admitted process up to date with its image. Throws if a module is refused.
    void join(Process& process, Time now);
    /// Puts the process's instances back on their original code, and ends them.
    void leave(Process& process, std::string_view cause, Time now);
    /// Ends the instances of a process that is gone.
    void ended(pid_t pid, Time now);
    [[nodiscard]] std::span<const Member> members_of(pid_t pid) const;
    /// The descriptors for a process that has been asked to attach with this token. Throws if none has.
    Regions admit(std::string_view token);

    [[nodiscard]] std::vector<Program*> all() const;
    /// Null if there is none with this ID.
    [[nodiscard]] Section* find_section(const std::string& id) const;
    [[nodiscard]] HotSet* find_hot_set(const std::string& id) const;
    struct Winner {
        const Workload* workload;
        FunctionId root;
        std::optional<Configuration> configuration; ///< nothing if the section has no winner
    };
    /// Of the section or the hot set with this ID, if there is one.
    [[nodiscard]] std::optional<Winner> find_winner(const std::string& id) const;
    /// Whether a program at this path has been hot before.
    [[nodiscard]] bool knows(const std::string& exe) const;
    /// Has the execs of the programs in the store reported.
    void expect_stored();

    /// Drops a program and its code from memory, unless it still has a process.
    void drop(const std::string& key);
    void drop_old(Time now);
    /// Drops it from the store as well. Its processes must have left.
    void forget(const std::string& exe);

private:
    Program& program_for(const Module& module, const Process& process, const std::string& terms, Time now);

    Store& store_;
    Invitations& invitations_;
    Arrivals& arrivals_;
    Program::MakeParts make_parts_;
    // Instances refer to their programs, so they end first.
    std::map<std::string, std::unique_ptr<Program>> programs_;
    std::map<pid_t, std::vector<Member>> members_;
};

} // namespace halo
