#pragma once

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace halo::worker {

/// The operand that is the address in a load or a store, or one of those in a memset or a memcpy.
using Access = llvm::Use;

/// That of a load, or else the one that is written.
Access& address_of(llvm::Instruction& instruction);
bool is_write(const Access& access);
inline llvm::Instruction& instruction_of(const Access& access) {
    return *llvm::cast<llvm::Instruction>(access.getUser());
}

/// The bytes that one access touches in iteration n of a loop, its inner loops included: from
/// `low + n * stride` up to `high + n * stride`. All three are 64-bit integers that are known before the
/// loop.
struct Footprint {
    const llvm::SCEV* low = nullptr;
    const llvm::SCEV* high = nullptr;
    const llvm::SCEV* stride = nullptr;
    /// If known, the inner loops move the address only by multiples of this.
    const llvm::SCEV* period = nullptr;
    std::uint64_t size = 0; ///< of one access
    /// False if `low` and `high` leave out a part of the address that has no known bounds.
    bool bounded = true;
    /// If that part is a single pointer from memory, as in a matrix of separate rows: its load.
    llvm::LoadInst* row = nullptr;
    /// Whether, at the same point of its inner loops, the next iteration's address is `stride` further on.
    bool regular = true;
    /// The terms of the address that a loop moves, and by how much.
    llvm::SmallVector<std::pair<const llvm::Loop*, const llvm::SCEV*>, 2> sweeps;

    /// The inner loop, if there is just one, each iteration of which moves the address by `period`.
    [[nodiscard]] const llvm::Loop* line() const {
        return bounded && period && sweeps.size() == 1 ? sweeps[0].first : nullptr;
    }
};

/// Works out footprints in one loop, and writes the code that tests them before it.
class Footprints {
public:
    /// `varies` says whether a value inside the loop may differ between iterations that are at the same
    /// point.
    Footprints(llvm::Loop& loop, llvm::ScalarEvolution& evolution,
               std::function<bool(const llvm::Value*)> varies);

    /// Whether a value can be computed in the preheader.
    [[nodiscard]] bool known_before(const llvm::SCEV* value) const;
    /// The pointer from which its address is computed. Null unless that is known before the loop.
    [[nodiscard]] llvm::Value* base_of(const Access& access) const;
    Footprint of(const Access& access);
    /// The footprint of all iterations together.
    Footprint whole(Footprint footprint);
    /// The same, but with each inner loop only as long as it is in the iteration at hand.
    Footprint tight_whole(const Footprint& footprint);

    /// How often a loop inside this one goes round at most, in 64 bits. Null if that is not known.
    const llvm::SCEV* most_repeats(const llvm::Loop& loop);
    /// The same for each iteration of this one, as if it were an address.
    Footprint repeats_of(const llvm::Loop& loop);

    /// These add code to the preheader.
    llvm::Value* expand(const llvm::SCEV* value);
    llvm::Value* apart(const Footprint& a, const Footprint& b);
    /// Whether the footprints so far are right: no index wraps around, and no product overflows.
    llvm::Value* valid();

    llvm::IRBuilder<> builder;
    /// An inner loop whose count depends on outer ones is taken at its longest.
    bool bounds_triangles = false;

private:
    Footprint decompose(const llvm::SCEV* value, bool is_signed);
    Footprint opaque(const llvm::SCEV* value, bool is_signed);
    Footprint sweep(Footprint footprint, const llvm::SCEV* step, const llvm::Loop& loop);
    const llvm::SCEV* widen(const llvm::SCEV* value, bool is_signed);
    const llvm::SCEV* without_idle_maximum(const llvm::SCEV* value);
    void require_within(const llvm::SCEV* value, std::int64_t least, std::int64_t most);

    llvm::Loop& loop_;
    llvm::ScalarEvolution& evolution_;
    std::function<bool(const llvm::Value*)> varies_;
    llvm::SCEVExpander expander_;
    llvm::SmallVector<std::pair<const llvm::SCEV*, const llvm::SCEV*>> at_most_; ///< signed
};

/// That of two footprints together. Null if they have none.
const llvm::SCEV* common_period(const llvm::SCEV* a, const llvm::SCEV* b);

/// The alias metadata of an access that holds between different iterations too.
llvm::AAMDNodes lasting_alias_facts(const llvm::Instruction& access, const llvm::Loop& loop);

/// Whether two accesses are apart in every pair of iterations, by their types or their allocations.
bool never_overlap(const Access& a, const Access& b, const llvm::Loop& loop, llvm::AAResults& aliases);

/// Whether an instruction only informs the optimizer.
bool is_annotation(const llvm::Instruction& instruction);

} // namespace halo::worker
