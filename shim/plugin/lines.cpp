#include "shim/plugin/lines.hpp"

#include "shim/abi/file.hpp"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace halo::plugin {
namespace {

StringRef variable_of(Value& value) {
    SmallVector<DbgVariableRecord*> records;
    if (value.getType()->isIntegerTy())
        findDbgValues(&value, records);
    // The parameters of an inlined function hold the value too.
    const auto* own = find_if(records, [](const DbgVariableRecord* record) {
        return record->getExpression()->getNumElements() == 0 && !record->getDebugLoc().getInlinedAt();
    });
    return own == records.end() ? "" : (*own)->getVariable()->getName();
}

void set_name(Instruction& instruction, const Twine& name) {
    LLVMContext& context = instruction.getContext();
    instruction.setMetadata(abi::name_metadata, MDNode::get(context, MDString::get(context, name.str())));
}

const DICompositeType* as_struct(const DIType* type) {
    while (const auto* alias = dyn_cast_or_null<DIDerivedType>(type)) {
        if (!is_contained({dwarf::DW_TAG_typedef, dwarf::DW_TAG_const_type}, alias->getTag()))
            return nullptr;
        type = alias->getBaseType();
    }
    const auto* found = dyn_cast_or_null<DICompositeType>(type);
    return found && is_contained({dwarf::DW_TAG_structure_type, dwarf::DW_TAG_class_type}, found->getTag())
               ? found
               : nullptr;
}

/// The members of a struct that take room in it.
SmallVector<const DIDerivedType*> parts_of(const DICompositeType& type) {
    SmallVector<const DIDerivedType*> parts;
    for (const DINode* element : type.getElements())
        if (const auto* part = dyn_cast<DIDerivedType>(element);
            part && part->getTag() == dwarf::DW_TAG_member && !part->isStaticMember())
            parts.push_back(part);
    return parts;
}

/// Names what a load reads. Pointers have no types, but its alias tag gives a struct and an offset.
class Fields {
public:
    explicit Fields(const Module& module) {
        DebugInfoFinder finder;
        finder.processModule(module);
        for (const DIType* type : finder.types()) {
            const DICompositeType* layout = as_struct(type);
            // A struct of C that has no name goes by that of its typedef.
            if (!layout || layout->isForwardDecl() || type->getName().empty() ||
                (type != layout && !layout->getName().empty()))
                continue;
            std::string key =
                (layout->getIdentifier().empty() ? layout->getName() : layout->getIdentifier()).str();
            if (key.empty())
                for (const DIDerivedType* part : parts_of(*layout))
                    key += " " + std::to_string(part->getOffsetInBits() / 8);
            if (const auto [known, added] = types_.try_emplace(key, type);
                !added && as_struct(known->second) != layout)
                known->second = nullptr;
        }
    }

    /// Empty if it is not known.
    [[nodiscard]] std::string of(const Instruction& load) const {
        const MDNode* tag = load.getMetadata(LLVMContext::MD_tbaa);
        const DIType* type = tag ? types_.lookup(key_of(*cast<MDNode>(tag->getOperand(0)))) : nullptr;
        if (!type)
            return "";
        std::string path = type->getName().str();
        std::uint64_t offset = 8 * number(tag->getOperand(2));
        while (const DICompositeType* layout = as_struct(type)) {
            const auto parts = parts_of(*layout);
            const auto* part = find_if(parts, [&](const DIDerivedType* each) {
                return offset - each->getOffsetInBits() < each->getSizeInBits();
            });
            if (part == parts.end())
                return "";
            path += ("." + (*part)->getName()).str();
            offset -= (*part)->getOffsetInBits();
            type = (*part)->getBaseType();
        }
        return path;
    }

private:
    static std::uint64_t number(const MDOperand& operand) {
        return mdconst::extract<ConstantInt>(operand)->getZExtValue();
    }

    /// The node holds a name, and then a type and an offset for each field.
    static std::string key_of(const MDNode& type) {
        const auto* name = dyn_cast<MDString>(type.getOperand(0));
        std::string key = name ? name->getString().str() : "?";
        if (key.empty())
            for (unsigned field = 2; field < type.getNumOperands(); field += 2)
                key += " " + std::to_string(number(type.getOperand(field)));
        return key;
    }

    StringMap<const DIType*> types_; ///< null where two have one key
};

void name_settings(Function& function, const Fields& fields) {
    LLVMContext& context = function.getContext();
    SmallVector<Metadata*> arguments;
    for (Argument& argument : function.args())
        arguments.push_back(MDString::get(context, variable_of(argument)));
    function.setMetadata(abi::name_metadata, MDNode::get(context, arguments));

    for (Instruction& instruction : instructions(function)) {
        if (!instruction.getType()->isIntegerTy() || !isa<LoadInst>(instruction))
            continue;
        if (const std::string field = fields.of(instruction); !field.empty())
            set_name(instruction, "field " + field);
        else
            name_after(instruction, instruction);
    }
}

/// Makes locations that lead to no type, variable or block of the source.
class Outline {
public:
    Outline(Module& module, DIFile* file) : builder_(module) {
        builder_.createCompileUnit(dwarf::DW_LANG_C_plus_plus_14, plain(file), "", true, "", 0);
    }

    DISubprogram* subprogram(const DISubprogram& old, StringRef linkage_name) {
        return builder_.createFunction(nullptr, old.getName(), linkage_name, plain(old.getFile()),
                                       old.getLine(), builder_.createSubroutineType({}), old.getScopeLine(),
                                       DINode::FlagZero,
                                       DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized);
    }

    DILocation* location(const DILocation& old, DISubprogram* holder) {
        DILocation* call = old.getInlinedAt() ? location(*old.getInlinedAt(), holder) : nullptr;
        DILocalScope* scope = call ? inlined(*old.getScope()->getSubprogram()) : holder;
        if (DIFile* file = plain(old.getFile()); file != scope->getFile())
            scope = builder_.createLexicalBlockFile(scope, file);
        if (old.getDiscriminator() != 0)
            scope = builder_.createLexicalBlockFile(scope, scope->getFile(), old.getDiscriminator());
        return DILocation::get(old.getContext(), old.getLine(), 0, scope, call);
    }

    void finish() { builder_.finalize(); }

private:
    DIFile* plain(const DIFile* file) {
        return builder_.createFile(file ? file->getFilename() : "", file ? file->getDirectory() : "");
    }

    DISubprogram* inlined(const DISubprogram& old) {
        DISubprogram*& known = inlined_[&old];
        if (!known)
            known = subprogram(old, old.getLinkageName());
        return known;
    }

    DIBuilder builder_;
    DenseMap<const DISubprogram*, DISubprogram*> inlined_;
};

} // namespace

void name_after(Instruction& load, Value& original) {
    if (const StringRef name = variable_of(original); !name.empty())
        set_name(load, "variable " + name);
}

void keep_only_lines(Module& module) {
    if (module.debug_compile_units().empty()) {
        StripDebugInfo(module);
        return;
    }
    DIFile* file = (*module.debug_compile_units_begin())->getFile();
    const Fields fields(module);
    SmallVector<std::pair<Instruction*, const DILocation*>> located;
    for (Function& function : module) {
        if (!function.isDeclaration())
            name_settings(function, fields);
        for (Instruction& instruction : instructions(function))
            if (instruction.getDebugLoc())
                located.emplace_back(&instruction, instruction.getDebugLoc().get());
    }

    StripDebugInfo(module);
    Outline outline(module, file);
    for (const auto& [instruction, old] : located) {
        // A loop that has become a function still has the locations of the function that held it.
        Function& function = *instruction->getFunction();
        if (!function.getSubprogram())
            function.setSubprogram(outline.subprogram(*old->getInlinedAtScope()->getSubprogram(), ""));
        instruction->setDebugLoc(outline.location(*old, function.getSubprogram()));
    }
    outline.finish();
}

} // namespace halo::plugin
