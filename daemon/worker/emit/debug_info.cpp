#include "worker/emit/debug_info.hpp"

#include "worker/load/expected.hpp"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Endian.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr std::string_view reading = "read the new code's debug information";
/// Keeps an answer within its limits.
constexpr std::size_t most_dwarf = std::size_t{8} << 20;

class Reader {
public:
    Reader(StringRef object, const SectionStarts& starts)
        : object_(must(object::ELF64LEObjectFile::create({object, "code"}), reading)) {
        for (const object::ELFSectionRef section : object_.sections())
            if (const auto start = starts.find(section.getOffset()); start != starts.end())
                starts_[section.getIndex()] = start->second;
    }

    void read_symbols(const std::string& entry) {
        for (const object::ELFSymbolRef symbol : object_.symbols()) {
            const auto home = must(symbol.getSection(), reading);
            if (home == object_.section_end() || !home->isText() || symbol.getSize() == 0)
                continue;
            StringRef name = must(symbol.getName(), reading);
            const bool is_entry = name.consume_front(SectionModule::entry_name);
            info.symbols.push_back({is_entry ? entry + name.str() : name.str(), offset_of(symbol),
                                    static_cast<std::uint32_t>(symbol.getSize())});
        }
        for (const object::SectionRef section : object_.sections())
            if (must(section.getName(), reading) == ".eh_frame")
                info.frames_size = section.getSize();
    }

    void read_dwarf() {
        std::size_t size = 0;
        for (const object::SectionRef section : object_.sections()) {
            if (!section.isDebugSection())
                continue;
            info.dwarf.push_back(
                {must(section.getName(), reading).str(), must(section.getContents(), reading).str()});
            size += section.getSize();
            for (const object::SectionRef relocations : object_.sections())
                if (must(relocations.getRelocatedSection(), reading) == section)
                    relocate(info.dwarf.back(), relocations);
        }
        if (size > most_dwarf)
            info.dwarf.clear();
    }

    void read_origins(const Lines& lines) {
        const auto context = DWARFContext::create(object_);
        for (const auto& unit : context->compile_units()) {
            for (const DWARFDebugInfoEntry& entry : unit->dies()) {
                const DWARFDie die(unit.get(), &entry);
                const auto function = die.isSubroutineDIE()
                                          ? lines.callee_named(die.getSubroutineName(DINameKind::LinkageName))
                                          : std::nullopt;
                if (!function)
                    continue;
                for (const DWARFAddressRange& range : must(die.getAddressRanges(), reading))
                    if (info.origins.size() < DebugInfo::most_origins && starts_.contains(range.SectionIndex))
                        info.origins.push_back(
                            {*function,
                             static_cast<std::uint32_t>(starts_.at(range.SectionIndex) + range.LowPC),
                             static_cast<std::uint32_t>(range.HighPC - range.LowPC)});
            }
        }
    }

    DebugInfo info;

private:
    /// In the image, or else in its own section.
    [[nodiscard]] std::uint32_t offset_of(const object::SymbolRef& symbol) const {
        const auto start = starts_.find(must(symbol.getSection(), reading)->getIndex());
        return (start == starts_.end() ? 0 : start->second) + must(symbol.getValue(), reading);
    }

    /// DWARF refers to code in 64 bits, and to itself in 32.
    void relocate(DebugInfo::Dwarf& dwarf, const object::SectionRef& relocations) const {
        for (const object::ELFRelocationRef relocation : relocations.relocations()) {
            char* place = &dwarf.bytes[relocation.getOffset()];
            const std::uint64_t value =
                offset_of(*relocation.getSymbol()) + must(relocation.getAddend(), reading);
            if (is_contained<std::uint64_t>({ELF::R_X86_64_64, ELF::R_AARCH64_ABS64}, relocation.getType())) {
                support::endian::write64le(place, value);
                dwarf.addresses.push_back(relocation.getOffset());
            } else {
                support::endian::write32le(place, value);
            }
        }
    }

    object::ELF64LEObjectFile object_;
    std::map<std::size_t, std::uint32_t> starts_; ///< by the index of the section
};

} // namespace

DebugInfo read_debug_info(StringRef object, const SectionStarts& starts, const std::string& entry,
                          const Lines* lines) {
    Reader reader(object, starts);
    reader.read_symbols(entry);
    if (lines) {
        reader.read_dwarf();
        reader.read_origins(*lines);
    }
    return std::move(reader.info);
}

} // namespace halo::worker
