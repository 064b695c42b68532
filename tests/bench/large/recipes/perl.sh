#!/bin/bash
# One threaded Perl, linked statically to its library. It runs a mix of tasks for each line of its input.

export LTO=thin

compile() {
    unpack perl
    # This is the list of patches that perl -V prints.
    touch patchlevel-debian.h
    bash ./Configure -des -Dusethreads -Duselargefiles -Duse64bitint -Uuseshrplib -Uusenm -Dprefix=/nonexistent \
        -Dcc="$CC" -Dld="$CC" -Dccflags="-DDEBIAN $CPPFLAGS $CFLAGS" -Doptimize=-O2 -Dcccdlflags=-fPIC \
        -Dldflags="$LDFLAGS" -Dlddlflags="-shared $LDFLAGS"
    make perl
    make lib/auto/{List/Util/Util,B/B}.so
    cp perl "$ROOT/usr/bin"
    mkdir "$ROOT/usr/lib"
    cp -rL lib "$ROOT/usr/lib/perl"
}

serve() {
    launch PERL5LIB="$ROOT/usr/lib/perl" PERL_HASH_SEED=1 "$ROOT/usr/bin/perl" tasks.pl
}
