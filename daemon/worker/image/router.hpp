#pragma once

#include "worker/image/shard_calls.hpp"
#include "worker/instrument/counts.hpp"

namespace halo::worker {

/// Leads each call of an optimised shard to a copy where the plan allows that, and to a door otherwise.
class Router {
public:
    Router(SectionModule& section, const Counts& counts)
        : section_(section), counts_(counts), callees_(section) {}

    void route(const ShardFunction& planned);

private:
    using Targets = llvm::ArrayRef<Histogram::Bin>;

    void lead(llvm::CallBase& call, std::uint64_t callee, Binding::Kind way);
    void promote(llvm::CallBase& call, const Histogram& seen, const ShardFunction& planned);
    void test_in_turn(llvm::CallBase& call, Targets targets, std::uint64_t others,
                      const ShardFunction& planned);
    void look_up(llvm::CallBase& call, Targets targets, std::uint64_t others, const ShardFunction& planned);

    SectionModule& section_;
    const Counts& counts_;
    Callees callees_;
};

} // namespace halo::worker
