#pragma once

#include "elf/catalog.hpp"
#include "profile/profiler.hpp"
#include "stress/coverage.hpp"

#include <deque>
#include <variant>

namespace halo::stress {

struct Variant {
    Image image;
    Configuration configuration;
    bool counts = false;     ///< it is instrumented
    std::uint64_t calls = 0; ///< as its processes counted them

    [[nodiscard]] std::string describe() const;
};

/// A function or loop with a gate.
struct Subject {
    const FunctionRecord* record = nullptr;
    std::string name;
    Random random;
    unsigned offers = 0; ///< processes that have watched its gate
    std::uint64_t turns = 0;
    std::string refusal;

    Profiler profiler;
    KnobSpace space; ///< empty until the profile is complete
    std::deque<Variant> instrumented;
    bool awaits_counts = false; ///< of the last of those
    std::deque<Variant> optimised;
    bool is_fresh = false; ///< the last of those has had no turn
    std::vector<std::string> failures;
};

struct Tally {
    std::size_t gates = 0;
    std::size_t called = 0;
    std::size_t swapped = 0; ///< subjects that ran optimized code
    std::size_t declined = 0;
    std::size_t compiled = 0;
    std::size_t ran = 0;
    std::size_t failed = 0;
    std::uint64_t calls = 0;
    std::uint64_t turns = 0;

    void add(const Subject& subject);
    [[nodiscard]] std::string describe() const;
};

/// What the processes of one executable or library run next. A subject's calls are cut into turns. Every
/// third goes to the original code, since only that calls the gates of the functions which a version holds.
/// The others go to an instrumented version until there is a profile, then to new configurations, then to
/// any of those.
class Plan {
public:
    /// `catalog` must outlive the plan.
    Plan(const Catalog& catalog, std::string name, TuneSettings settings, std::uint64_t seed);

    [[nodiscard]] const Catalog& catalog() const { return catalog_; }
    [[nodiscard]] std::string title(const Subject& subject) const;
    /// Those whose gates a new process is to watch: all in turn, and more often those that get called.
    std::vector<Subject*> offer(std::size_t most);

    /// The code for the subject's next turn, null for the original; or a job that must be done first.
    std::variant<Variant*, Job> next_turn(Subject& subject);
    /// The result has been checked().
    void job_finished(Subject& subject, const Job& job, JobResult result);
    void note_calls(const Subject& subject, Variant& version, std::uint64_t calls);

    /// Logs what has run and what has failed, and adds that to `total`.
    void report(Tally& total) const;

private:
    [[nodiscard]] bool wants_version(const Subject& subject) const;
    Job job(Subject& subject, JobKind kind) const;

    const Catalog& catalog_;
    std::string name_;
    TuneSettings settings_;
    std::deque<Subject> subjects_;
    Coverage coverage_;
    Random random_;
};

} // namespace halo::stress
