#include "attach/reach.hpp"

#include "base/error.hpp"
#include "base/kernel_facts.hpp"
#include "target/gates.hpp"

#include <elf.h>

namespace halo {

bool has_mapped(const ProcessImage& image, std::uint64_t bias, const Catalog& catalog) {
    const Module* module = image.find(bias + catalog.file().span().start);
    return module && module->bias == bias && Catalog::built_with_halo(*module->file) &&
           module->file->content_digest() == catalog.file().content_digest();
}

ModuleMemory reach(pid_t pid, ProcessImage& image, const Module& module, const Catalog& catalog) {
    const pid_t thread = image.address_space().thread();
    const bool is_executable = module.range.contains(auxiliary_vector(thread)[AT_ENTRY]);
    ModuleMemory memory(
        pid, thread, is_executable ? std::nullopt : std::optional(module.bias + catalog.runtime().mailbox));
    // The memory was opened after the modules were listed. An exec or a reload in between would show now.
    image.refresh();
    if (!has_mapped(image, module.bias, catalog))
        throw Error("it changed while it was being examined");
    return memory;
}

void close_inherited_gates(pid_t pid, ElfCache& files) {
    ProcessImage image(pid, files);
    // A copy, since reaching a module refreshes the image.
    for (const Module& module : std::vector(image.modules())) {
        if (!Catalog::built_with_halo(*module.file))
            continue;
        // An upgrade may have taken away the file with its records.
        const Catalog catalog(module.file, Catalog::Part::WithoutRecords);
        // A library that is just being loaded has no open gate, and must not keep the others' open.
        if (const ModuleMemory memory = reach(pid, image, module, catalog); memory.is_loaded())
            Gates(memory, module.bias).close_all(catalog.gates());
    }
}

} // namespace halo
