#pragma once

#include <llvm/IR/PassManager.h>

namespace llvm {
class Loop;
class PassBuilder;
} // namespace llvm

/// Halo's own loop transformations. All rest on what a build cannot prove and a running program can check:
/// that two ranges of memory do not overlap. None changes the order of any floating-point operation on a
/// value.
namespace halo::worker {

/// Reads a loop's settings once, before it, where a store in the loop only might have changed them. Branches
/// that then always go the same way leave the loop too. A test of the stores' ranges picks this copy or the
/// old one.
void hoist_settings(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

struct LockstepOptions {
    unsigned registers = 0; ///< that one value of a loop fills; 0 for no vectors
    /// Which loop of a nest: 1 is the innermost, 2 the one around it, and 0 whichever reads memory best.
    unsigned level = 0;
    unsigned jam = 0;      ///< iterations to jam
    unsigned jam_skip = 0; ///< how many suitable loops to pass over, going outwards
    unsigned threads = 0;  ///< which of the suitable loops of a nest they share, from 1 and going inwards
};

/// Does several iterations of an outer loop in one pass through its inner loops, so that they share what they
/// load. Before run_in_lockstep(), this tiles a nest for registers in two dimensions.
void jam_loops(llvm::Function& function, llvm::FunctionAnalysisManager& analyses, LockstepOptions options);

/// Runs several iterations of a loop side by side in vector lanes, inner loops and all. Each lane does what
/// its iteration did, in the same order, so a sum in an inner loop keeps its bits and still runs at vector
/// speed.
void run_in_lockstep(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                     LockstepOptions options);

/// It is in shim/arena/harness.cpp.
inline constexpr char share_function[] = "halo_share";

/// Lets several threads take the iterations of a loop, if a test before it finds that none touches memory
/// that another writes. Each iteration does what it did, so all bits stay the same.
void share_loops(llvm::Function& function, llvm::FunctionAnalysisManager& analyses, LockstepOptions options);

inline constexpr char remarking_pass[] = "halo";

/// Makes an optimization remark of `remarking_pass`.
void remark_on(const llvm::Loop& loop, llvm::StringRef name, unsigned lanes = 1);

/// All of these that are asked for, each followed by the simplifications that it opens up.
void add_loop_passes(llvm::ModulePassManager& passes, llvm::PassBuilder& builder, bool hoist,
                     LockstepOptions options);

} // namespace halo::worker
