#pragma once

#include "model/image.hpp"

#include <llvm/ExecutionEngine/JITLink/JITLink.h>

namespace halo::worker {

/// What the linker of new code needs to know of a processor's relocations, as JITLink names them.
struct Relocations {
    using Kind = llvm::jitlink::Edge::Kind;

    /// One that names its target itself.
    struct Plain {
        enum class Form : std::uint8_t {
            Inside,   ///< a distance that cannot lead out of the image
            Distance, ///< one that can
            Call,     ///< one that can, also through a stub
            Place,    ///< it depends on where the image lies
        };

        Kind kind;
        Form form;
        Fixup::Field field = Fixup::Field::Whole;
        int skew = 0; ///< a fixup counts from the start of its field, and this kind from elsewhere
    };

    llvm::ArrayRef<Plain> plain;
    /// Those that ask for a slot with their target's address, and the plain kind that leads to it.
    llvm::ArrayRef<std::pair<Kind, Kind>> through_slot;
    Kind pointer;

    /// Code that jumps to what a slot holds.
    struct Stub {
        llvm::StringRef code;
        unsigned position; ///< of its one relocation, which names the slot
        Kind kind;
        int addend;
    } stub;

    char padding;
    llvm::Error (*apply)(llvm::jitlink::LinkGraph&, llvm::jitlink::Block&, const llvm::jitlink::Edge&);
};

} // namespace halo::worker
