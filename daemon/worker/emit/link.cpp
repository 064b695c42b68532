#include "worker/emit/link.hpp"

#include "worker/emit/debug_info.hpp"
#include "worker/load/expected.hpp"
#include "worker/load/names.hpp"

#include <llvm/ExecutionEngine/JITLink/ELF_x86_64.h>
#include <llvm/ExecutionEngine/JITLink/x86_64.h>

using namespace llvm;
using namespace llvm::jitlink::x86_64;

namespace halo::worker {
namespace {

using Base = Fixup::Base;
using jitlink::Block, jitlink::Edge, jitlink::Symbol;

constexpr std::string_view linking = "link the new code";

bool is_supported(Edge::Kind kind) {
    return is_contained({Pointer64, Delta32, Delta64, BranchPCRel32, RequestGOTAndTransformToDelta32,
                         RequestGOTAndTransformToPCRel32GOTLoadRelaxable,
                         RequestGOTAndTransformToPCRel32GOTLoadREXRelaxable},
                        kind);
}

bool is_hot_code(const jitlink::Section& part) {
    return (part.getMemProt() & orc::MemProt::Exec) != orc::MemProt::None &&
           !part.getName().starts_with(".text.split") && !part.getName().starts_with(".text.unlikely") &&
           part.getName() != PLTTableManager::getSectionName();
}

/// Links at address 0. A graph keeps its blocks in no order, and equal objects must give equal images, so
/// until the layout each block has an address that only ranks it.
class Linker {
public:
    Linker(StringRef object, const SectionModule& section)
        : graph_(must(jitlink::createLinkGraphFromELFObject_x86_64({object, "code"},
                                                                   std::make_shared<orc::SymbolStringPool>()),
                      linking)),
          slots_(*graph_), stubs_(*graph_, slots_), section_(section) {
        for (Block* block : blocks()) {
            const jitlink::Section& part = block->getSection();
            // Only the loader would write to .data: it holds addresses for the unwinder, or constants.
            const bool writable = (part.getMemProt() & orc::MemProt::Write) != orc::MemProt::None;
            if (block->isZeroFill() || (writable && !part.getName().starts_with(".data")))
                throw Error("the new code has variables of its own, in {}", part.getName().str());
            block->setAddress(orc::ExecutorAddr(block->getContent().data() - object.data()));
            if (block->getSize() != 0)
                by_offset_[block->getAddress().getValue()] = block;
        }
    }

    Image link() {
        for (Block* block : blocks())
            for (Edge& edge : block->edges())
                route(*block, edge);
        lay_out();
        for (Block* block : blocks())
            for (const Edge& edge : block->edges())
                relocate(*block, edge);
        if (const Symbol* entry = graph_->findDefinedSymbolByName(graph_->intern(SectionModule::entry_name)))
            image_.entry = entry->getAddress().getValue();
        for (const Symbol* symbol : graph_->defined_symbols())
            if (const auto known = section_.exports().find(symbol->hasName() ? *symbol->getName() : "");
                known != section_.exports().end())
                image_.entries.emplace_back(known->second).offset = symbol->getAddress().getValue();
        std::ranges::sort(image_.entries, {},
                          [](const Entry& each) { return std::pair(each.offset, each.way); });
        return std::move(image_);
    }

    [[nodiscard]] SectionStarts starts() const {
        SectionStarts starts;
        for (const auto& [offset, block] : by_offset_)
            starts[offset] = block->getAddress().getValue();
        return starts;
    }

private:
    /// Those that go into the image, by address.
    std::vector<Block*> blocks() {
        std::vector<Block*> found;
        copy_if(graph_->blocks(), std::back_inserter(found), [](const Block* block) {
            return block->getSection().getMemLifetime() != orc::MemLifetime::NoAlloc;
        });
        std::ranges::sort(found, {}, &Block::getAddress);
        return found;
    }

    Fixup bind(Symbol& symbol) {
        const std::optional<Binding> binding = section_.binding(*symbol.getName());
        if (!binding)
            throw Error("the new code needs {}, which the program does not link", (*symbol.getName()).str());
        const auto in_file = [](std::uint64_t address) {
            return Fixup{.base = Base::Module,
                         .addend = static_cast<std::int64_t>(within_library(address)),
                         .slot = library_base(library_of(address))};
        };
        const Fixup in_module = in_file(binding->address);
        if (binding->kind == Binding::Kind::Direct)
            return in_module;
        if (binding->kind == Binding::Kind::Region)
            return {.base = static_cast<Base>(binding->address)};
        if (binding->kind != Binding::Kind::Slot)
            return {.base = binding->kind == Binding::Kind::Copy   ? Base::Copy
                            : binding->kind == Binding::Kind::Door ? Base::Door
                                                                   : Base::InnerDoor,
                    .slot = binding->address};
        // A library's slots are out of reach, and one with a stub in its PLT may not be bound yet.
        if (library_of(binding->address) != 0) {
            const std::optional<std::uint64_t> stub = section_.program().stub_of(binding->address);
            return stub ? in_file(*stub) : Fixup{.base = Base::Slot, .slot = binding->address};
        }
        // The module has a word that holds this address, so the image needs none.
        Symbol& slot = graph_->addAbsoluteSymbol(symbol.getName(), {}, 0, jitlink::Linkage::Strong,
                                                 jitlink::Scope::Local, false);
        outside_[&slot] = in_module;
        slots_.registerPreExistingEntry(symbol, slot);
        return {.base = Base::Slot, .slot = binding->address};
    }

    /// Leads an edge through a slot if it asks for one, and through a stub if it calls another module.
    void route(Block& block, Edge& edge) {
        if (!is_supported(edge.getKind()))
            throw Error("the new code has a relocation of type {}", graph_->getEdgeKindName(edge.getKind()));
        Symbol& target = edge.getTarget();
        if (!target.isDefined() && !outside_.contains(&target))
            outside_[&target] = bind(target);
        const bool is_far = !target.isDefined() && (outside_.at(&target).base == Base::Slot ||
                                                    library_of(outside_.at(&target).slot) != 0);
        const bool led =
            slots_.visitEdge(*graph_, &block, edge) || (is_far && stubs_.visitEdge(*graph_, &block, edge));
        if (led && edge.getTarget().isDefined()) {
            edge.getTarget().getBlock().setAddress(block.getFixupAddress(edge));
            edge.getTarget().getBlock().setAlignment(PointerSize);
        }
    }

    /// One segment, with the hot code first.
    void lay_out() {
        jitlink::Section* frames = graph_->findSectionByName(".eh_frame");
        if (frames) // A zero length ends the list.
            graph_->createMutableContentBlock(*frames, 4, jitlink::SectionRange(*frames).getEnd(), 1, 0);
        for (jitlink::Section& part : graph_->sections()) {
            part.setOrdinal(part.getOrdinal() + (is_hot_code(part) ? 0 : graph_->sections_size()));
            part.setMemProt(orc::MemProt::Read | orc::MemProt::Exec);
        }
        jitlink::BasicLayout layout(*graph_);
        for (auto& [group, segment] : layout.segments()) {
            image_.bytes.assign(segment.ContentSize, '\xcc');
            segment.WorkingMem = image_.bytes.data();
        }
        must(layout.apply(), linking);
        if (frames)
            image_.frames = jitlink::SectionRange(*frames).getStart().getValue();
    }

    void relocate(Block& block, const Edge& edge) {
        const Symbol& target = edge.getTarget();
        const bool relative = edge.getKind() != Pointer64;
        if (relative && target.isDefined())
            return must(applyFixup(*graph_, block, edge, nullptr), linking);
        if (edge.getKind() == Delta64)
            throw Error("the new code holds a 64-bit distance to the program");
        Fixup& fixup = image_.fixups.emplace_back(target.isDefined() ? Fixup() : outside_.at(&target));
        fixup.position = block.getFixupAddress(edge).getValue();
        fixup.relative = relative;
        // A fixup counts from the start of its field, as Delta32 does. The other kinds count from the end.
        fixup.addend += target.getAddress().getValue() + edge.getAddend() -
                        (relative && edge.getKind() != Delta32 ? 4 : 0);
    }

    std::unique_ptr<jitlink::LinkGraph> graph_;
    GOTTableManager slots_;
    PLTTableManager stubs_;
    const SectionModule& section_;
    std::map<std::size_t, const Block*> by_offset_; ///< in the object
    std::map<const Symbol*, Fixup> outside_;
    Image image_;
};

} // namespace

Image link(StringRef object, const SectionModule& section, const Lines* lines) {
    Linker linker(object, section);
    Image image = linker.link();
    image.assumed = section.program().assumed();
    const auto need = [&](std::uint64_t address) {
        if (const std::size_t number = library_of(address); number != 0) {
            image.libraries.resize(std::max(image.libraries.size(), number));
            image.libraries[number - 1] = section.program().libraries().at(number - 1);
        }
    };
    for (const auto& [slot, value] : image.assumed) {
        need(slot);
        need(value);
    }
    for (const Fixup& fixup : image.fixups)
        need(fixup.slot);
    const std::string entry =
        lines ? section.program().source(*section.root().record).getName().str() + copy_suffix
              : "halo_harness";
    image.debug = read_debug_info(object, linker.starts(), entry, lines);
    return image;
}

} // namespace halo::worker
