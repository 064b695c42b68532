#pragma once

#include "model/image.hpp"
#include "model/knobs.hpp"
#include "model/precedent.hpp"
#include "model/settings.hpp"
#include "model/shard.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What halod and a worker say to each other. Functions are named by their address in the file.
namespace halo {

/// What an instrumented version counted. Only the worker knows which counter is which.
struct LiveProfile {
    std::vector<std::uint64_t> members; ///< the functions of that version, the root first
    std::uint64_t bias = 0;             ///< of the module, in the process that counted
    std::string counters;
    /// Once it is complete, a digest that stays the same where only the finer points of the counts differ.
    std::string likeness;
};

/// All that is learned of a section before its search begins.
struct SectionFacts {
    std::uint64_t root = 0;
    std::uint64_t chunk = 1;            ///< for a loop, the iterations that make one call
    unsigned block_calls = 1;           ///< calls that a trial times together
    double call_seconds = 0;            ///< of the mean call; 0 until it is measured
    std::vector<std::uint64_t> sampled; ///< functions that were seen below the root, hottest first
    LiveProfile profile;
    SectionShape shape; ///< empty until the profile is complete
    SlotValues slots;
    std::vector<std::uint64_t> empty_slots; ///< words in the GOT that hold null
    std::vector<Library> libraries;         ///< that the slots lead into
    bool lasts = false;     ///< the module is one that the executable needs, and did not come from dlopen
    Traits traits;          ///< estimated, until the profile is complete
    double likely_gain = 0; ///< the share of its time that tuning saved on such code; 0 until it has traits
    std::vector<Configuration> openings;
    std::string build;          ///< of the Halo that took the profile; the first release stored none
    bool keeps_secrets = false; ///< a process has locked or undumpable memory, so no values are sampled
};

/// All that is learned of a program's hot set.
struct HotSetFacts {
    std::string build;                  ///< of the Halo that made the plans
    std::vector<std::uint64_t> kernels; ///< hot functions that are left to sections
    SectionFacts linkage;               ///< only the slots and the libraries
    ImagePlan next;         ///< what is being built, counted or tried; it has no shards if nothing is
    ImagePlan winner;       ///< likewise
    double speedup = 1;     ///< of the whole program, with the winner in
    unsigned functions = 0; ///< in the winner, or else in the latest plan; 0 if the program is not large
    unsigned trials = 0;
    unsigned fruitless = 0; ///< images in a row that did not win
};

enum class JobKind : std::uint8_t {
    Harness,    ///< the root's wrapper, which times the versions
    Instrument, ///< a version that counts; none if the profile so far leaves out no hot callee
    Optimise,
    // These build the parts of a hot set's image, and take only the slots and the libraries from `section`.
    InstrumentShard,
    OptimiseShard,
    Doors,
    Processor, ///< only says which processor this host has, and reads no file
};

/// As LLVM names it.
struct Processor {
    std::string name;
    std::string features;
};

struct Job {
    JobKind kind = JobKind::Harness;
    SectionFacts section;
    bool may_grow = true; ///< whether to instrument further callees
    Configuration configuration;
    FloatMode float_mode = FloatMode::Exact;
    bool specialize = true;
    bool threads = false; ///< the policy allows them
    std::vector<std::string> exclude;
    std::vector<std::uint64_t> apart;   ///< other sections' roots, which stay outside this one
    ImagePlan plan;                     ///< with just the shard that is to be compiled
    std::optional<Processor> processor; ///< for a job that another host may compile
};

struct JobResult {
    std::string error; ///< if there is one, the rest is void
    std::optional<Image> image;
    std::vector<std::uint64_t> members;            ///< of an instrumented image
    SectionShape shape;                            ///< once the profile is complete
    Traits traits;                                 ///< then, and with the first instrumented image
    std::map<std::uint64_t, std::string> declined; ///< the members that a shard has left out, and why
    std::string line_profile; ///< for the next build: of a complete profile, or of an optimized shard
    std::string likeness;     ///< of a complete profile
    Processor processor;
};

/// MessagePack, for Job, JobResult, Image and the facts. decode() throws on anything else.
template <typename Message>
std::string encode(const Message& message);
template <typename Message>
Message decode(std::string_view bytes);

} // namespace halo
