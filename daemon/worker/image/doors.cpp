// A door runs at a function's entry, where rax, r10, r11, the flags and the red zone are free. It leaves the
// stack as it is, so one rule for unwinding covers all doors.
#include "worker/image/doors.hpp"

#include "base/bytes.hpp"
#include "shim/abi/arena.hpp"
#include "worker/emit/link.hpp"
#include "worker/extract/float_mode.hpp"
#include "worker/instrument/harness.hpp"
#include "worker/optimize/pipeline.hpp"

#include <fmt/format.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// Leaves the key of this page of stack in r10, the table in rax, and the key's place in r11.
constexpr char find_page[] = R"(
    movq %rsp, %r10
    shrq $12, %r10
    addl %r10d, %r10d
    imull ${factor}, %r10d, %r11d
    shrl ${shift}, %r11d
    leaq halo.pages(%rip), %rax
    cmpl (%rax,%r11,4), %r10d
)";

/// Takes those three, and sets the zero flag if the page is deep.
constexpr char judge[] = R"(
halo.judge:
    .cfi_startproc
    leal 1(%r10), %eax
    leaq halo.pages(%rip), %r10
    cmpl (%r10,%r11,4), %eax
    je 1f
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .endr
    leal -1(%rax), %edi
    movq %r10, %rsi
    call halo_judge_page
    .irp register, r9, r8, rcx, rdx, rsi, rdi
    popq %\register
    .cfi_adjust_cfa_offset -8
    .endr
    cmpb $1, %al
1:  ret
    int3
    .cfi_endproc
    .type halo.judge, @function
    .size halo.judge, . - halo.judge
)";

class Writer {
public:
    Writer(SectionModule& section, bool counts) : section_(section), counts_(counts) {
        const auto region = [](Fixup::Base base) {
            return Binding{Binding::Kind::Region, static_cast<std::uint64_t>(base)};
        };
        section.bind("halo.pool", region(Fixup::Base::Pool));
        section.bind("halo.pages", region(Fixup::Base::Counters));
        section.bind("halo.file", {Binding::Kind::Direct, 0});
    }

    void add(const Door& door, const FunctionRecord& record) {
        const std::uint64_t id = door.function;
        line(usual_, ".balign 16");
        if (record.gate != 0) {
            label(usual_, "trial", Entry::Way::Trial, id);
            unless_running(usual_, fmt::format(".Lclose{}", id));
        }
        label(usual_, "door", Entry::Way::Door, id);
        line(usual_, "endbr64");
        if (counts_) {
            unless_running(usual_, fmt::format(".Loriginal{}", id));
            spend(usual_);
        }
        // Without a mode to check, the two doors are one.
        if (!counts_ && door.floats == FloatUse::None)
            label(usual_, "inner", Entry::Way::InnerDoor, id);
        check_depth(usual_, door);
        line(usual_, ".Lshallow{}:", id);
        for (const auto& [store, modes, usual] : control_registers(door.floats))
            line(usual_, "{} -4(%rsp)\nmovzwl -4(%rsp), %eax\nandl ${}, %eax\ncmpl ${}, %eax\njne .Lmode{}",
                 store, modes, usual, id);
        line(usual_, "jmp halo.copy.{}", id);
        if (!counts_ && door.floats != FloatUse::None) {
            label(usual_, "inner", Entry::Way::InnerDoor, id);
            check_depth(usual_, door);
            line(usual_, "jmp halo.copy.{}", id);
        }
        section_.bind(fmt::format("halo.copy.{}", id), {Binding::Kind::Copy, id});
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
        return fmt::format(
            ".text\n.type halo_doors, @function\nhalo_doors:\n.cfi_startproc\n{}{}.cfi_endproc\n"
            ".size halo_doors, . - halo_doors\n{}{}",
            usual_, rare_, judge, directory_);
    }

private:
    /// A marker's calls count whether the stack is deep or not.
    static void check_depth(std::string& text, const Door& door) {
        if (door.marker >= 0) {
            unless_running(text, "2f");
            mark(text, 1, door.marker);
            line(text, "2:");
        }
        line(text, find_page, fmt::arg("factor", abi::StackPages::factor),
             fmt::arg("shift", 32 - abi::StackPages::bits));
        line(text, "jne .Lunknown{}", door.function);
    }

    void add_ways_out(const Door& door, const FunctionRecord& record) {
        const std::uint64_t id = door.function;
        line(rare_, ".Lunknown{0}:\ncall halo.judge\njne .Lshallow{0}\njmp .Loriginal{0}", id);
        if (door.marker >= 0) {
            label(rare_, "plain", Entry::Way::Plain, id);
            unless_running(rare_, fmt::format(".Lclose{}", id));
            mark(rare_, 0, door.marker);
            line(rare_, "jmp .Loriginal{}", id);
        }
        if (record.gate != 0)
            line(rare_, ".Lclose{0}:\nmovb $0, halo.file+{1}(%rip)\njmp .Loriginal{0}", id, record.gate);
        line(rare_, ".Lmode{}:", id);
        if (counts_)
            line(rare_, "movb $1, halo.pool+{}(%rip)", offsetof(abi::Pool, met_other_mode));
        line(rare_, ".Loriginal{}:", id);
        static_assert(offsetof(abi::LoopControl, iterations) == 0);
        if (record.is_loop())
            line(rare_, "movq ${}, (%rdi)", door.chunk);
        line(rare_, "jmp halo.file+{}", record.body());
    }

    static void line(std::string& text, std::string_view format, const auto&... values) {
        text += fmt::format(fmt::runtime(format), values...) + "\n";
    }

    void label(std::string& text, std::string_view kind, Entry::Way way, std::uint64_t function) {
        const std::string name = fmt::format("halo.{}.{}", kind, function);
        section_.export_as(name, way, function);
        line(text, "{}:", name);
    }

    static void unless_running(std::string& text, std::string_view target) {
        line(text, "cmpb $0, halo.pool+{}(%rip)\nje {}", offsetof(abi::Pool, running), target);
    }

    static void spend(std::string& text) {
        line(text, "subq $1, halo.pool+{}(%rip)\njns 1f\nmovb $0, halo.pool+{}(%rip)\n1:",
             offsetof(abi::Pool, credits), offsetof(abi::Pool, running));
    }

    static void mark(std::string& text, unsigned arm, unsigned marker) {
        line(text, "incq halo.pool+{}(%rip)",
             offsetof(abi::Pool, marks) + (arm * abi::Pool::markers + marker) * sizeof(std::uint64_t));
        spend(text);
    }

    SectionModule& section_;
    bool counts_;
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
