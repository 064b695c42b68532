#include "attach/linkage.hpp"

#include "base/kernel_facts.hpp"
#include "elf/catalog.hpp"
#include "elf/dynamic.hpp"

#include <elf.h>

namespace halo {

const std::set<std::uint64_t>& Linkage::lasting_biases() {
    if (lasting_)
        return *lasting_;
    std::map<const Module*, std::vector<std::string>> needs;
    std::multimap<std::string, const Module*> by_name;
    for (const Module& module : image_.modules()) {
        auto [name, needed] = read_dependencies(*module.file);
        by_name.emplace(name.empty() ? std::filesystem::path(module.code.path).filename().string() : name,
                        &module);
        needs[&module] = std::move(needed);
    }
    std::set<std::uint64_t> lasting;
    std::vector<const Module*> pending;
    if (const Module* executable = image_.find(auxiliary_vector(image_.address_space().thread())[AT_ENTRY]))
        pending.push_back(executable);
    while (!pending.empty()) {
        const Module* module = pending.back();
        pending.pop_back();
        if (!lasting.insert(module->bias).second)
            continue;
        // Of two with one name, either may have come from dlopen.
        for (const std::string& name : needs.at(module))
            if (const std::string file = std::filesystem::path(name).filename(); by_name.count(file) == 1)
                pending.push_back(by_name.find(file)->second);
    }
    return lasting_.emplace(std::move(lasting));
}

std::vector<const Module*> Linkage::lasting_modules() {
    std::vector<const Module*> modules;
    for (const Module& module : image_.modules())
        if (Catalog::built_with_halo(*module.file))
            modules.push_back(&module);
    // Most programs have just one, which is then no library of any other.
    if (modules.size() == 1)
        return {};
    std::erase_if(modules, [&](const Module* each) { return !lasts(each->bias); });
    return modules;
}

const Module* Linkage::find(const Library& library) {
    for (const Module* module : lasting_modules())
        if (module->file->content_digest() == library.digest)
            return module;
    return nullptr;
}

const Module& Linkage::module_of(const Library& library) {
    if (const Module* module = find(library))
        return *module;
    throw Error("its libraries are not those of the process that was profiled");
}

std::map<std::uint64_t, std::uint64_t> Linkage::foresee(const Module& module) {
    const std::map<std::uint64_t, std::string> slots = read_lazy_slots(*module.file);
    std::map<std::string_view, std::vector<std::uint64_t>> definitions;
    for (const auto& [slot, name] : slots)
        definitions[name];
    for (const Module& other : image_.modules()) {
        const bool is_lasting = lasts(other.bias);
        for_each_export(*other.file, [&](std::string_view name, std::uint64_t function) {
            if (const auto wanted = definitions.find(name); wanted != definitions.end())
                wanted->second.push_back(is_lasting && function != 0 ? other.bias + function : 0);
        });
    }
    std::map<std::uint64_t, std::uint64_t> foreseen;
    for (const auto& [slot, name] : slots)
        if (const std::vector<std::uint64_t>& found = definitions.at(name); found.size() == 1)
            foreseen[module.bias + slot] = found.front();
    return foreseen;
}

std::uint64_t Linkage::will_bind(std::uint64_t slot, std::uint64_t held) {
    const Module* module = image_.find(slot);
    const ElfSection stubs = module ? module->file->section(".plt").value_or(ElfSection{}) : ElfSection{};
    if (!module || held - module->bias - stubs.address >= stubs.size)
        return 0;
    if (!foreseen_.contains(module->bias))
        foreseen_[module->bias] = foresee(*module);
    const auto& foreseen = foreseen_.at(module->bias);
    const auto found = foreseen.find(slot);
    return found == foreseen.end() ? 0 : found->second;
}

} // namespace halo
