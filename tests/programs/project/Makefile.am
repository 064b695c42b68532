lib_LTLIBRARIES = libfiles.la
libfiles_la_SOURCES = library.c
# For C++, libtool itself names each object that it has seen the compiler add to a link.
nodist_EXTRA_libfiles_la_SOURCES = none.cpp

bin_PROGRAMS = app
app_SOURCES = main.c left.c right.c
app_LDADD = ../subject.o libfiles.la
