#!/bin/bash
# Cppcheck, a static analyser in C++. In each lap, a new process checks some of Lua's source.

export LTO=thin

compile() {
    unpack cppcheck
    CXXFLAGS+=" $CPPFLAGS -w" cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG' \
        -DUSE_BUNDLED_TINYXML2=OFF -DUSE_MATCHCOMPILER=ON -DHAVE_RULES=ON -DFILESDIR=/nonexistent
    make -C build cppcheck
    cp -r build/bin/cppcheck cfg "$ROOT/usr/bin"
}

prepare() {
    fetch lua5.4
    cp -r "$WORK/sources/lua5.4/src" .
}

serve() {
    launch sh laps "$ROOT/usr/bin/cppcheck"
}
