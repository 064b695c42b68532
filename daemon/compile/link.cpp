#include "compile/link.hpp"

#include "compile/debug_info.hpp"
#include "compile/expected.hpp"

#include <llvm/Support/Endian.h>

using namespace llvm;

namespace halo::compile {
namespace {

using Elf = object::ELF64LEFile;
using Base = Fixup::Base;

constexpr std::string_view linking = "link the new code";

/// An address, as a fixup gives it.
struct Place {
    Base base = Base::Image;
    std::int64_t offset = 0;
    std::uint64_t slot = 0;

    auto operator<=>(const Place&) const = default;
};

class Linker {
public:
    Linker(StringRef object, const Section& section)
        : elf_(must(Elf::create(object), linking)), sections_(must(elf_.sections(), linking)),
          section_(section) {}

    Image link() {
        for (const bool cold : {false, true})
            for (const auto& each : sections_)
                if ((each.sh_flags & ELF::SHF_ALLOC) && is_hot_code(each) != cold)
                    place(each);
        for (const auto& each : sections_) {
            if (each.sh_type == ELF::SHT_SYMTAB)
                find_entry(each);
            else if (each.sh_type == ELF::SHT_RELA && starts_.contains(each.sh_info))
                relocate(each);
        }
        image_.assumed = section_.program().assumed();
        return std::move(image_);
    }

    [[nodiscard]] const SectionStarts& starts() const { return starts_; }

private:
    StringRef name_of(const Elf::Elf_Shdr& each) const { return must(elf_.getSectionName(each), linking); }

    StringRef name_of(const Elf::Elf_Sym& symbol, const Elf::Elf_Shdr& table) const {
        return must(symbol.getName(must(elf_.getStringTableForSymtab(table), linking)), linking);
    }

    bool is_hot_code(const Elf::Elf_Shdr& each) const {
        return (each.sh_flags & ELF::SHF_EXECINSTR) && !name_of(each).starts_with(".text.split") &&
               !name_of(each).starts_with(".text.unlikely");
    }

    std::uint32_t append(StringRef bytes, std::uint64_t alignment) {
        image_.bytes.resize(alignTo(image_.bytes.size(), std::max<std::uint64_t>(alignment, 1)), '\xcc');
        image_.bytes += bytes;
        return image_.bytes.size() - bytes.size();
    }

    void place(const Elf::Elf_Shdr& each) {
        // Only the loader would write to these: they hold addresses for the unwinder, or constants.
        const bool relocated = name_of(each).starts_with(".data");
        if ((each.sh_flags & ELF::SHF_WRITE) && !relocated)
            throw Error("the new code has variables of its own, in {}", name_of(each).str());
        const std::uint32_t start =
            append(toStringRef(must(elf_.getSectionContents(each), linking)), each.sh_addralign);
        starts_[&each - sections_.data()] = start;
        if (name_of(each) == ".eh_frame") {
            image_.frames = start;
            append(StringRef("\0\0\0\0", 4), 1); // ends the list
        }
    }

    void find_entry(const Elf::Elf_Shdr& table) {
        for (const auto& symbol : must(elf_.symbols(&table), linking))
            if (name_of(symbol, table) == Section::entry_name)
                image_.entry = locate(symbol, table).offset;
    }

    Place locate(const Elf::Elf_Sym& symbol, const Elf::Elf_Shdr& table) const {
        if (!symbol.isUndefined())
            return {Base::Image, static_cast<std::int64_t>(starts_.at(symbol.st_shndx) + symbol.st_value)};
        const std::optional<Binding> binding = section_.binding(name_of(symbol, table));
        if (!binding)
            throw Error("the new code needs {}, which the program does not link",
                        name_of(symbol, table).str());
        if (binding->kind == Binding::Kind::Direct)
            return {Base::Module, static_cast<std::int64_t>(binding->address)};
        if (binding->kind == Binding::Kind::Slot)
            return {Base::Slot, 0, binding->address};
        return {static_cast<Base>(binding->address)};
    }

    void write(std::uint32_t position, bool relative, Place target, std::int64_t addend) {
        if (relative && target.base == Base::Image)
            support::endian::write32le(&image_.bytes[position], target.offset + addend - position);
        else
            image_.fixups.push_back({position, relative, target.base, target.offset + addend, target.slot});
    }

    /// A word that holds the address of `target`: the module's own, if it has one.
    Place slot_for(Place target) {
        if (target.base == Base::Slot)
            return {Base::Module, static_cast<std::int64_t>(target.slot)};
        const auto [slot, added] = slots_.try_emplace(target);
        if (added) {
            slot->second = append(std::string(8, '\0'), 8);
            write(slot->second, false, target, 0);
        }
        return {Base::Image, slot->second};
    }

    Place stub_for(Place target) {
        const auto [stub, added] = stubs_.try_emplace(target);
        if (added) {
            stub->second = append(StringRef("\xff\x25\0\0\0\0", 6), 8); // jmp *slot(%rip)
            write(stub->second + 2, true, slot_for(target), -4);
        }
        return {Base::Image, stub->second};
    }

    void relocate(const Elf::Elf_Shdr& relocations) {
        const auto& table = sections_[relocations.sh_link];
        for (const auto& relocation : must(elf_.relas(relocations), linking)) {
            const std::uint32_t position = starts_.at(relocations.sh_info) + relocation.r_offset;
            const Place target = locate(*must(elf_.getRelocationSymbol(relocation, &table), linking), table);
            switch (const auto type = relocation.getType(false)) {
            case ELF::R_X86_64_64:
                write(position, false, target, relocation.r_addend);
                break;
            case ELF::R_X86_64_PLT32:
                write(position, true, target.base == Base::Slot ? stub_for(target) : target,
                      relocation.r_addend);
                break;
            case ELF::R_X86_64_PC32:
                write(position, true, target, relocation.r_addend);
                break;
            case ELF::R_X86_64_PC64: // where the landing pads of a split function start
                if (target.base != Base::Image)
                    throw Error("the new code holds a 64-bit distance to the program");
                support::endian::write64le(&image_.bytes[position],
                                           target.offset + relocation.r_addend - position);
                break;
            case ELF::R_X86_64_GOTPCREL:
            case ELF::R_X86_64_GOTPCRELX:
            case ELF::R_X86_64_REX_GOTPCRELX:
                write(position, true, slot_for(target), relocation.r_addend);
                break;
            default:
                throw Error("the new code has a relocation of type {}",
                            elf_.getRelocationTypeName(type).str());
            }
        }
    }

    Elf elf_;
    Elf::Elf_Shdr_Range sections_;
    const Section& section_;
    Image image_;
    SectionStarts starts_;
    std::map<Place, std::uint32_t> slots_;
    std::map<Place, std::uint32_t> stubs_;
};

} // namespace

Image link(StringRef object, const Section& section, const Lines* lines) {
    Linker linker(object, section);
    Image image = linker.link();
    const std::string entry =
        lines ? section.program().source(*section.root().record).getName().str() + ".halo" : "halo_harness";
    image.debug = read_debug_info(object, linker.starts(), entry, lines);
    return image;
}

} // namespace halo::compile
