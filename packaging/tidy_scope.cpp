// packaging/lint loads this into clang-tidy. It reports nothing from system headers, yet several of its
// checks walk them, which takes most of its time.

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

class OwnCode : public clang::ASTConsumer {
    void HandleTranslationUnit(clang::ASTContext& context) override {
        std::vector<clang::Decl*> scope;
        // This leaves precompiled headers unread, so those must all be system headers.
        for (clang::Decl* each : context.getTranslationUnitDecl()->noload_decls())
            if (!context.getSourceManager().isInSystemHeader(each->getLocation()))
                scope.push_back(each);
        context.setTraversalScope(scope);
    }
};

class Action : public clang::PluginASTAction {
    std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                          llvm::StringRef /*file*/) override {
        return std::make_unique<OwnCode>();
    }
    bool ParseArgs(const clang::CompilerInstance& /*compiler*/,
                   const std::vector<std::string>& /*arguments*/) override {
        return true;
    }
    ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<Action> registration("own-code",
                                                              "Keeps checks out of system headers");

} // namespace
