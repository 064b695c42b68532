#include "select/call_path.hpp"

namespace halo {

CallPath call_path(const Instance& instance, std::span<const std::uint64_t> stack) {
    const Catalog& catalog = instance.catalog();
    CallPath path;
    bool was_new = false;
    for (const std::uint64_t address : stack) {
        const std::uint64_t in_file = address - instance.bias();
        const bool in_old_code =
            catalog.file().span().contains(in_file) && !catalog.room().bytes.contains(in_file);
        const FunctionRecord* old = in_old_code ? catalog.containing(in_file) : nullptr;
        const PlacedCode::Entry* version = old ? nullptr : instance.version_at(address);
        if (old || (version && version->section.record)) {
            const FunctionId function = old ? old->entry : version->section.record->function();
            // A harness, a version and the function that holds a loop are one call, not a recursion.
            if (path.functions.empty() || path.functions.back() != function || (old && !was_new))
                path.functions.push_back(function);
        }
        if (version)
            path.versions.push_back(version);
        was_new = version && version->section.record;
        path.ends_elsewhere |= path.functions.empty() && !version;
    }
    // The functions that new code stands for come before its address, each by its entry.
    const auto leaf =
        std::ranges::find_if(stack, [&](std::uint64_t each) { return !catalog.at(each - instance.bias()); });
    path.ends_in_new_code = leaf != stack.end() && instance.version_at(*leaf);
    std::ranges::reverse(path.functions);
    return path;
}

} // namespace halo
