#pragma once

#include "base/error.hpp"
#include "target/layout.hpp"

#include <sys/mman.h>

namespace halo {

/// A layout for a module in this very process. Only its table is really there, and is where `table` is
/// mapped.
struct OwnRoom {
    static constexpr std::uint64_t size = 4 << 20;
    static constexpr std::uint64_t page = abi::least_page_size;
    alignas(page) static inline char table[page];

    static Layout layout() {
        const auto pages = reinterpret_cast<std::uint64_t>(table);
        const std::uint64_t start = pages + (1 << 30);
        const std::uint64_t scratch = start + size - (512 << 10);
        const std::uint64_t ring = start + size - (128 << 10);
        return {.room = {{start, start + size}, pages - 12, {pages + 4, pages + page - 4}},
                .arena = {start, scratch},
                .scratch = {scratch, ring},
                .ring = {ring, start + size},
                .pool = {start + size - (16 << 10), start + size},
                .table = {pages, pages + page}};
    }

    /// As the runtime does.
    static void map_table(const Descriptor& arena) {
        const void* mapped = mmap(table, page, PROT_READ, MAP_PRIVATE | MAP_FIXED, arena.get(),
                                  static_cast<off_t>(layout().arena.size()));
        if (mapped == MAP_FAILED)
            check(-1, "map the table");
    }
};

} // namespace halo
