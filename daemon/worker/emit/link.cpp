#include "worker/emit/link.hpp"

#include "processor/backend.hpp"
#include "processor/relocations.hpp"
#include "worker/emit/debug_info.hpp"
#include "worker/load/expected.hpp"
#include "worker/load/names.hpp"

#include <llvm/ExecutionEngine/JITLink/ELF.h>

using namespace llvm;

namespace halo::worker {
namespace {

using Base = Fixup::Base;
using jitlink::Block, jitlink::Edge, jitlink::Symbol;

using Form = Relocations::Plain::Form;

constexpr std::string_view linking = "link the new code";
constexpr char tables_name[] = "$tables";

bool is_hot_code(const jitlink::Section& part) {
    return (part.getMemProt() & orc::MemProt::Exec) != orc::MemProt::None &&
           !part.getName().starts_with(".text.split") && !part.getName().starts_with(".text.unlikely");
}

/// Links at address 0. A graph keeps its blocks in no order, and equal objects must give equal images, so
/// until the layout each block has an address that only ranks it.
class Linker {
public:
    Linker(StringRef object, const SectionModule& section)
        : graph_(must(jitlink::createLinkGraphFromELFObject({object, "code"},
                                                            std::make_shared<orc::SymbolStringPool>()),
                      linking)),
          relocations_(Backend::of(section.module()).relocations()), section_(section),
          tables_(graph_->createSection(tables_name, orc::MemProt::Read)) {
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
        for (const auto& [block, edge] : shortcuts_)
            add_fixup(*block, edge);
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
        // A library's slots are out of reach of all but an address in full. One with an entry in its PLT may
        // not be bound yet.
        const bool is_near = library_of(binding->address) == 0;
        if (is_near || relocations_.stub.kind == relocations_.pointer) {
            Symbol& slot = graph_->addAbsoluteSymbol(symbol.getName(), {}, 0, jitlink::Linkage::Strong,
                                                     jitlink::Scope::Local, false);
            outside_[&slot] = in_module;
            slots_for_calls_[&symbol] = &slot;
            // The module has a word that holds this address, so the image needs none.
            if (is_near)
                slots_[{&symbol, 0}] = &slot;
        } else if (const std::optional<std::uint64_t> entry = section_.program().stub_of(binding->address)) {
            return in_file(*entry);
        }
        return {.base = Base::Slot, .slot = binding->address};
    }

    [[nodiscard]] const Relocations::Plain& meaning_of(const Edge& edge) const {
        const auto* found = std::ranges::find(relocations_.plain, edge.getKind(), &Relocations::Plain::kind);
        if (found == relocations_.plain.end())
            throw Error("the new code has a relocation of type {}", graph_->getEdgeKindName(edge.getKind()));
        return *found;
    }

    Symbol& add_to_tables(StringRef bytes, unsigned position, Edge::Kind kind, Symbol& target,
                          Edge::AddendT addend) {
        Block& block =
            graph_->createContentBlock(tables_, {bytes.data(), bytes.size()},
                                       orc::ExecutorAddr(tables_.blocks_size()), sizeof(std::uint64_t), 0);
        block.addEdge(kind, position, target, addend);
        return graph_->addAnonymousSymbol(block, 0, bytes.size(), false, false);
    }

    Symbol& slot_for(Symbol& target, Edge::AddendT addend) {
        Symbol*& slot = slots_[{&target, addend}];
        return *(slot = slot ? slot : &add_to_tables("........", 0, relocations_.pointer, target, addend));
    }

    Symbol& stub_for(Symbol& target, Edge::AddendT addend) {
        Symbol& slot =
            slots_for_calls_.contains(&target) ? *slots_for_calls_.at(&target) : slot_for(target, addend);
        const auto& [code, position, kind, skew] = relocations_.stub;
        Symbol*& stub = stubs_[&slot];
        return *(stub = stub ? stub : &add_to_tables(code, position, kind, slot, skew));
    }

    /// Leads an edge through a slot if it asks for one, and through a stub if it is a call that may not
    /// reach.
    void route(Block& block, Edge& edge) {
        Symbol& target = edge.getTarget();
        if (!target.isDefined() && !outside_.contains(&target))
            outside_[&target] = bind(target);
        for (const auto& [asking, plain] : relocations_.through_slot) {
            if (edge.getKind() == asking) {
                edge.setKind(plain);
                return edge.setTarget(slot_for(target, 0));
            }
        }
        const Relocations::Plain& meaning = meaning_of(edge);
        if (meaning.form != Form::Call || target.isDefined())
            return;
        const bool is_far =
            outside_.at(&target).base == Base::Slot || library_of(outside_.at(&target).slot) != 0;
        if (!is_far && meaning.field != Fixup::Field::Shortcut)
            return;
        if (!is_far)
            shortcuts_.emplace_back(&block, edge);
        edge.setTarget(stub_for(target, edge.getAddend()));
        edge.setAddend(0);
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
            image_.bytes.assign(segment.ContentSize, relocations_.padding);
            segment.WorkingMem = image_.bytes.data();
        }
        must(layout.apply(), linking);
        if (frames)
            image_.frames = jitlink::SectionRange(*frames).getStart().getValue();
    }

    void relocate(Block& block, const Edge& edge) {
        const Form form = meaning_of(edge).form;
        if (form != Form::Place && edge.getTarget().isDefined())
            return must(relocations_.apply(*graph_, block, edge), linking);
        if (form == Form::Inside)
            throw Error("the new code names the program by {}", graph_->getEdgeKindName(edge.getKind()));
        add_fixup(block, edge);
    }

    void add_fixup(const Block& block, const Edge& edge) {
        const Symbol& target = edge.getTarget();
        const Relocations::Plain& meaning = meaning_of(edge);
        Fixup& fixup = image_.fixups.emplace_back(target.isDefined() ? Fixup() : outside_.at(&target));
        fixup.position = block.getFixupAddress(edge).getValue();
        fixup.relative = meaning.form != Form::Place;
        fixup.field = meaning.field;
        fixup.addend += target.getAddress().getValue() + edge.getAddend() + meaning.skew;
    }

    std::unique_ptr<jitlink::LinkGraph> graph_;
    const Relocations& relocations_;
    const SectionModule& section_;
    jitlink::Section& tables_; ///< the image's own slots and stubs
    std::map<std::pair<const Symbol*, Edge::AddendT>, Symbol*> slots_;
    std::map<const Symbol*, Symbol*> slots_for_calls_;
    std::map<const Symbol*, Symbol*> stubs_; ///< by their slots
    std::vector<std::pair<const Block*, Edge>> shortcuts_;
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
