#include "shim/plugin/room.hpp"

#include "shim/abi/room.hpp"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/xxhash.h>

#include <set>

using namespace llvm;

namespace halo::plugin {
namespace {

constexpr unsigned most_pieces = 124;
/// A piece is then some 30 times the machine code that it stands for.
constexpr unsigned instructions_for_a_piece = 3600;

/// The condition serves a link-time optimizer, which joins the assembly of all files.
constexpr char piece[] = ".ifndef .Lhalo_room_{0}\n.set .Lhalo_room_{0}, 1\n" //
    HALO_ROOM("524288", "128", "G", ", __halo_room_v2_{0}, comdat") ".endif";

} // namespace

// No file knows how large its program is. Each function draws pieces by its name, with a chance that follows
// its size, and the linker keeps one of each. So the room grows with the program, and yet has a limit.
void add_room(Module& module, ArrayRef<Function*> functions) {
    std::set<unsigned> drawn;
    for (const Function* function : functions) {
        const uint64_t hash = xxh3_64bits(function->getName());
        const uint64_t count =
            (function->getInstructionCount() + hash % instructions_for_a_piece) / instructions_for_a_piece;
        for (uint64_t i = 0; i < count; ++i)
            drawn.insert(((hash >> 32) + i) % most_pieces);
    }
    for (const unsigned number : drawn)
        module.appendModuleInlineAsm(formatv(piece, number).str());
}

} // namespace halo::plugin
