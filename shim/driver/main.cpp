// halo-cc and halo-c++: clang, with Halo's plugin when it compiles and Halo's runtime when it links.

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string>

namespace {

using Arguments = llvm::SmallVector<const char*, 0>;

bool is_switch(llvm::StringRef argument) {
    return argument == "-fhalo" || argument == "-fno-halo";
}

bool is_enabled(const Arguments& arguments) {
    const auto last = llvm::find_if(llvm::reverse(arguments), is_switch);
    return last == arguments.rend() || llvm::StringRef(*last) == "-fhalo";
}

/// clang adds the runtime only to commands that reach the link phase. Of those, a partial link must leave it
/// to the final one, and precompiling a header takes no further input.
bool takes_runtime(const Arguments& arguments) {
    llvm::StringRef previous;
    for (const llvm::StringRef argument : arguments) {
        const bool header =
            previous != "-include" && !argument.starts_with("-") &&
            (argument.ends_with(".h") || argument.ends_with(".hpp") || argument.ends_with(".hh"));
        const bool header_language =
            (previous == "-x" || argument.starts_with("-x")) && argument.ends_with("-header");
        if (header || header_language || argument == "-r" || argument == "-Wl,-r" ||
            argument == "-Wl,--relocatable")
            return false;
        previous = argument;
    }
    return true;
}

} // namespace

int main(int argc, char** argv) {
    Arguments given(argv + 1, argv + argc);
    Arguments expanded = given;
    llvm::BumpPtrAllocator allocator;
    // clang reports a bad response file in its own words.
    llvm::consumeError(llvm::cl::ExpansionContext(allocator, llvm::cl::TokenizeGNUCommandLine)
                           .expandResponseFiles(expanded));

    const auto parts =
        std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/halo";
    const std::string compile = "--config=" + (parts / "compile.cfg").string();
    const std::string link = "--config=" + (parts / "link.cfg").string();
    Arguments command{HALO_COMPILER};
    if (is_enabled(expanded))
        command.push_back(compile.c_str());
    if (is_enabled(expanded) && takes_runtime(expanded))
        command.push_back(link.c_str());

    // A response file may hold more than exec takes, so it is passed on unless it hides one of our switches.
    const bool hidden = llvm::count_if(expanded, is_switch) != llvm::count_if(given, is_switch);
    llvm::copy_if(hidden ? expanded : given, std::back_inserter(command), std::not_fn(is_switch));
    command.push_back(nullptr);

    execv(command[0], const_cast<char**>(command.data()));
    std::fprintf(stderr, "%s: cannot run %s: %s; install clang-22\n", program_invocation_short_name,
                 command[0], std::strerror(errno));
    return 127;
}
