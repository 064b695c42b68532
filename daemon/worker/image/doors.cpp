#include "worker/image/doors.hpp"

#include "base/bytes.hpp"
#include "processor/backend.hpp"
#include "processor/door_code.hpp"
#include "shim/abi/arena.hpp"
#include "worker/emit/link.hpp"
#include "worker/instrument/harness.hpp"
#include "worker/optimize/pipeline.hpp"

#include <fmt/format.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// The rare ways of so many doors follow their usual ones, where a conditional branch can still reach them.
constexpr std::size_t doors_in_a_group = 1024;

class Writer {
public:
    Writer(SectionModule& section, bool counts)
        : section_(section), code_(Backend::of(section.module()).door_code()), counts_(counts) {
        const auto region = [](Fixup::Base base) {
            return Binding{Binding::Kind::Region, static_cast<std::uint64_t>(base)};
        };
        section.bind("halo.pool", region(Fixup::Base::Pool));
        section.bind("halo.pages", region(Fixup::Base::Counters));
        section.bind("halo.file", {Binding::Kind::Direct, 0});
    }

    void add(const Door& door, const FunctionRecord& record) {
        const std::uint64_t id = door.function;
        const std::string copy = fmt::format("halo.copy.{}", id);
        if (++count_ % doors_in_a_group == 0)
            usual_ += std::exchange(rare_, "");
        line(usual_, ".balign 16");
        if (record.gate != 0) {
            label(usual_, "trial", Entry::Way::Trial, id);
            unless_running(usual_, fmt::format(".Lclose{}", id));
        }
        label(usual_, "door", Entry::Way::Door, id);
        if (counts_) {
            unless_running(usual_, fmt::format(".Loriginal{}", id));
            spend(usual_);
        }
        // Without a mode to check, the two doors are one.
        if (!counts_ && door.floats == FloatUse::None)
            label(usual_, "inner", Entry::Way::InnerDoor, id);
        check_depth(usual_, door);
        line(usual_, ".Lshallow{}:", id);
        for (const char* check : ArrayRef(code_.check_mode).take_front(static_cast<std::size_t>(door.floats)))
            line(usual_, check, fmt::format(".Lmode{}", id));
        line(usual_, code_.jump, copy);
        if (!counts_ && door.floats != FloatUse::None) {
            label(usual_, "inner", Entry::Way::InnerDoor, id);
            check_depth(usual_, door);
            line(usual_, code_.jump, copy);
        }
        section_.bind(copy, {Binding::Kind::Copy, id});
        add_ways_out(door, record);
    }

    /// A place that lists no function of its own repeats another's entry, which is right wherever it stands.
    void add_directory(ArrayRef<Door> doors) {
        std::vector<std::uint64_t> listed(1 << abi::DirectoryEntry::bits, doors.front().function);
        for (const Door& door : reverse(doors))
            listed[abi::DirectoryEntry::place_of(door.function)] = door.function;
        line(directory_, ".balign 64\n.globl {0}\n.hidden {0}\n{0}:", SectionModule::entry_name);
        for (const std::uint64_t function : listed)
            line(directory_, ".long {0}, halo.door.{0} - {1}", function, SectionModule::entry_name);
    }

    [[nodiscard]] std::string text() const {
        return ".text\n" + function("halo_doors", usual_ + rare_) + function("halo.judge", code_.judge) +
               directory_;
    }

private:
    static std::string function(std::string_view name, std::string_view body) {
        return fmt::format(
            ".type {0}, @function\n{0}:\n.cfi_startproc\n{1}\n.cfi_endproc\n.size {0}, . - {0}\n", name,
            body);
    }

    /// A marker's calls count whether the stack is deep or not.
    void check_depth(std::string& text, const Door& door) const {
        if (door.marker >= 0) {
            unless_running(text, "2f");
            mark(text, 1, door.marker);
            line(text, "2:");
        }
        line(text, code_.check_page, abi::StackPages::factor, 32 - abi::StackPages::bits,
             fmt::format(".Lunknown{}", door.function));
    }

    void add_ways_out(const Door& door, const FunctionRecord& record) {
        const std::uint64_t id = door.function;
        const std::string original = fmt::format(".Loriginal{}", id);
        line(rare_, ".Lunknown{}:", id);
        line(rare_, code_.call_judge, fmt::format(".Lshallow{}", id));
        line(rare_, code_.jump, original);
        if (door.marker >= 0) {
            label(rare_, "plain", Entry::Way::Plain, id);
            unless_running(rare_, fmt::format(".Lclose{}", id));
            mark(rare_, 0, door.marker);
            line(rare_, code_.jump, original);
        }
        if (record.gate != 0) {
            line(rare_, ".Lclose{}:", id);
            line(rare_, code_.close_gate, record.gate);
            line(rare_, code_.jump, original);
        }
        line(rare_, ".Lmode{}:", id);
        if (counts_)
            line(rare_, code_.set, offsetof(abi::Pool, met_other_mode));
        line(rare_, "{}:", original);
        static_assert(offsetof(abi::LoopControl, iterations) == 0);
        if (record.is_loop())
            line(rare_, code_.set_iterations, door.chunk);
        line(rare_, code_.jump, fmt::format("halo.file+{}", record.body()));
    }

    static void line(std::string& text, std::string_view format, const auto&... values) {
        text += fmt::format(fmt::runtime(format), values...) + "\n";
    }

    void label(std::string& text, std::string_view kind, Entry::Way way, std::uint64_t function) {
        const std::string name = fmt::format("halo.{}.{}", kind, function);
        section_.export_as(name, way, function);
        line(text, "{}:\n{}", name, way == Entry::Way::Door ? code_.landing : code_.landing_from_gate);
    }

    void unless_running(std::string& text, std::string_view target) const {
        line(text, code_.unless_set, offsetof(abi::Pool, running), target);
    }

    void spend(std::string& text) const {
        line(text, code_.spend, offsetof(abi::Pool, credits), offsetof(abi::Pool, running));
    }

    void mark(std::string& text, unsigned arm, unsigned marker) const {
        line(text, code_.increment,
             offsetof(abi::Pool, marks) + (arm * abi::Pool::markers + marker) * sizeof(std::uint64_t));
        spend(text);
    }

    SectionModule& section_;
    const DoorCode& code_;
    bool counts_;
    std::size_t count_ = 0;
    std::string usual_;
    std::string rare_;
    std::string directory_;
};

} // namespace

Image build_doors(ProgramFile& program, const ImagePlan& plan) {
    if (plan.doors.empty())
        throw Error("none of its hot functions can be recompiled");
    SectionModule section(program, plan.doors.front().function, SectionModule::Form::Interface);
    Module& module = section.module();
    section.root().function->setName("halo.unused");
    Writer writer(section, plan.counts);
    for (const Door& door : plan.doors) {
        const FunctionRecord* record = program.record(door.function);
        if (!record)
            throw damaged("a function has no record");
        writer.add(door, *record);
    }
    writer.add_directory(plan.doors);
    module.setModuleInlineAsm(writer.text());

    module.getOrInsertFunction("halo_judge_page", Type::getInt1Ty(module.getContext()),
                               Type::getInt32Ty(module.getContext()),
                               PointerType::getUnqual(module.getContext()));
    link_harness(section);
    // The arguments in vector registers are live.
    for (Function& function : module)
        function.addFnAttr(Attribute::NoImplicitFloat);
    Image image = link(generate_code(section, {}, Effort::Quick, nullptr), section, nullptr);
    image.counters_size = sizeof(abi::StackPages);
    return image;
}

} // namespace halo::worker
