#pragma once

#include "base/error.hpp"

#include <llvm/Support/Error.h>

namespace halo::worker {

inline void must(llvm::Error error, std::string_view action) {
    if (error)
        throw Error("cannot {}: {}", action, llvm::toString(std::move(error)));
}

template <typename Value>
Value must(llvm::Expected<Value> expected, std::string_view action) {
    must(expected.takeError(), action);
    return std::move(*expected);
}

} // namespace halo::worker
