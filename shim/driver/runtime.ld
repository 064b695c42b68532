/* libtool links each object that it sees on the linker's command line a second time, so the runtime is named
   here. The linker looks beside this script first. */
INPUT(runtime.o)
