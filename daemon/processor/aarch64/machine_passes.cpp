#include "processor/aarch64/parts.hpp"

#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

using namespace llvm;

namespace halo::worker::aarch64 {
namespace {

/// Erratum 843419: near the end of a page, the Cortex-A53 may take a wrong address if `adrp` is followed by a
/// load or a store, and one of the next two instructions is another that uses its result. Linkers mend such
/// places, but the worker does not know where its code will lie.
class BreakSequences final : public MachineFunctionPass {
public:
    BreakSequences() : MachineFunctionPass(id_) {}

    bool runOnMachineFunction(MachineFunction& function) override {
        const TargetInstrInfo& instructions = *function.getSubtarget().getInstrInfo();
        const TargetRegisterInfo* registers = function.getSubtarget().getRegisterInfo();
        SmallVector<MachineInstr*> code;
        for (MachineBasicBlock& block : function)
            for (MachineInstr& each : block)
                if (!each.isMetaInstruction())
                    code.push_back(&each);
        for (ArrayRef rest = code; rest.size() > 2; rest = rest.drop_front()) {
            MachineInstr& first = *rest[0];
            if (instructions.getName(first.getOpcode()) != "ADRP" || !rest[1]->mayLoadOrStore())
                continue;
            const auto uses_page = [&](const MachineInstr* each) {
                return each->mayLoadOrStore() && each->readsRegister(first.getOperand(0).getReg(), registers);
            };
            if (any_of(rest.drop_front(2).take_front(2), uses_page))
                instructions.insertNoop(*first.getParent(), std::next(MachineBasicBlock::iterator(first)));
        }
        return true;
    }

private:
    static inline char id_;
};

/// LLVM puts `bti j` before the nop that the worker adds to an exception's landing pad, and the unwinder
/// jumps to the label behind that.
class MarkLandings final : public MachineFunctionPass {
public:
    MarkLandings() : MachineFunctionPass(id_) {}

    bool runOnMachineFunction(MachineFunction& function) override {
        constexpr int bti_j = 36;
        const TargetInstrInfo& instructions = *function.getSubtarget().getInstrInfo();
        static const unsigned hint = *find_if(seq(instructions.getNumOpcodes()), [&](unsigned each) {
            return instructions.getName(each) == "HINT";
        });
        for (MachineBasicBlock& block : function)
            if (const auto label = find_if(block, std::mem_fn(&MachineInstr::isEHLabel));
                block.isEHPad() && label != block.end())
                BuildMI(block, std::next(label), {}, instructions.get(hint)).addImm(bti_j);
        return !function.getLandingPads().empty();
    }

private:
    static inline char id_;
};

} // namespace

void add_machine_passes(TargetPassConfig& passes) {
    passes.insertPass(&FuncletLayoutID, new MarkLandings);
    passes.insertPass(&FuncletLayoutID, new BreakSequences);
}

} // namespace halo::worker::aarch64
