// halo-cc and halo-c++: clang, with Halo's plugin when it compiles and Halo's runtime when it links.

#include "shim/abi/installation.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>
#include <llvm/TargetParser/Triple.h>

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string>
#include <utility>

namespace {

using Arguments = llvm::SmallVector<const char*, 0>;

bool is_switch(llvm::StringRef argument) {
    return argument == "-fhalo" || argument == "-fno-halo";
}

constexpr char split_option[] = "-fhalo-split";

bool is_ours(llvm::StringRef argument) {
    return is_switch(argument) || argument == split_option;
}

bool is_enabled(const Arguments& arguments) {
    const auto last = llvm::find_if(llvm::reverse(arguments), is_switch);
    return last == arguments.rend() || llvm::StringRef(*last) == "-fhalo";
}

/// The folder of the runtime for the command's target. Null if there is none, and the plugin then leaves the
/// code alone too.
const char* runtime_folder(const Arguments& arguments) {
    llvm::StringRef target = HALO_NATIVE_TARGET;
    llvm::StringRef width = "-m64";
    bool is_big_endian = false;
    llvm::StringRef previous;
    for (llvm::StringRef argument : arguments) {
        if (previous == "-target" || argument.consume_front("--target="))
            target = argument;
        else if (llvm::is_contained({"-m16", "-m32", "-mx32", "-m64"}, argument))
            width = argument;
        else if (llvm::is_contained({"-mbig-endian", "-EB", "-mlittle-endian", "-EL"}, argument))
            is_big_endian = argument == "-mbig-endian" || argument == "-EB";
        previous = argument;
    }
    const llvm::Triple triple(llvm::Triple::normalize(target));
    if (width != "-m64" || is_big_endian || !triple.isOSLinux() || triple.isX32() ||
        triple.getEnvironment() == llvm::Triple::GNUILP32)
        return nullptr;
    return triple.getArch() == llvm::Triple::x86_64    ? "x86_64"
           : triple.getArch() == llvm::Triple::aarch64 ? "aarch64"
                                                       : nullptr;
}

bool asks_for_partial_link(llvm::StringRef argument) {
    const auto is_flag = [](llvm::StringRef word) { return word == "-r" || word == "--relocatable"; };
    return is_flag(argument) ||
           (argument.starts_with("-Wl,") && llvm::any_of(llvm::split(argument, ','), is_flag));
}

bool asks_to_precompile(llvm::StringRef previous, llvm::StringRef argument) {
    if (previous == "-x" || argument.starts_with("-x"))
        return argument.ends_with("-header");
    const bool is_input =
        !argument.starts_with("-") &&
        !llvm::is_contained({"-include", "--include", "-imacros", "--imacros", "-Xclang", "-MT", "-MQ", "-o"},
                            previous);
    return is_input && llvm::is_contained({"h", "H", "hh", "hpp", "hxx"}, argument.rsplit('.').second);
}

/// clang adds the runtime only to commands that reach the link phase. Of those, a partial link must leave it
/// to the final one, and precompiling a header takes no further input.
bool takes_runtime(const Arguments& arguments) {
    llvm::StringRef previous;
    for (const llvm::StringRef argument : arguments)
        if (asks_for_partial_link(argument) ||
            asks_to_precompile(std::exchange(previous, argument), argument))
            return false;
    return true;
}

/// The options of a link that lays the file out for halo-split. Null for a linker that cannot.
const char* split_config(const Arguments& arguments) {
    llvm::StringRef linker;
    for (llvm::StringRef argument : arguments)
        if (argument.consume_front("-fuse-ld=") || argument.consume_front("--ld-path="))
            linker = argument.substr(argument.rfind('/') + 1);
    return linker.contains("gold") || linker.contains("mold") ? nullptr
           : linker.contains("lld")                           ? "split-lld.cfg"
                                                              : "split-bfd.cfg";
}

} // namespace

int main(int argc, char** argv) {
    Arguments given(argv + 1, argv + argc);
    Arguments expanded = given;
    llvm::BumpPtrAllocator allocator;
    // clang reports a bad response file in its own words.
    llvm::consumeError(llvm::cl::ExpansionContext(allocator, llvm::cl::TokenizeGNUCommandLine)
                           .expandResponseFiles(expanded));

    const auto parts = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
                       halo::abi::parts_directory;
    const std::string compile = "--config=" + (parts / "compile.cfg").string();
    const char* const runtime = runtime_folder(expanded);
    const std::string link = "--config=" + (parts / (runtime ? runtime : "") / "link.cfg").string();
    Arguments command{HALO_COMPILER};
    if (is_enabled(expanded))
        command.push_back(compile.c_str());
    const bool links_runtime = is_enabled(expanded) && runtime && takes_runtime(expanded);
    if (links_runtime)
        command.push_back(link.c_str());
    const char* const layout = split_config(expanded);
    const std::string split = "--config=" + (parts / (layout ? layout : "")).string();
    if (links_runtime && layout && llvm::is_contained(expanded, llvm::StringRef(split_option)))
        command.push_back(split.c_str());

    // A response file may hold more than exec takes, so it is passed on unless it hides one of our switches.
    const bool hidden = llvm::count_if(expanded, is_ours) != llvm::count_if(given, is_ours);
    llvm::copy_if(hidden ? expanded : given, std::back_inserter(command), std::not_fn(is_ours));
    command.push_back(nullptr);

    execv(command[0], const_cast<char**>(command.data()));
    std::fprintf(stderr, "%s: cannot run %s: %s; install clang-22\n", program_invocation_short_name,
                 command[0], std::strerror(errno));
    return 127;
}
