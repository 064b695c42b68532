#!/bin/bash
# xz with liblzma.so. In each lap, new processes compress source code and documents, and expand them again.

compile() {
    unpack xz-utils
    ./autogen.sh --no-po4a
    ./configure --prefix=/usr --enable-threads --disable-static --disable-xzdec --disable-lzmadec --disable-doc
    make install DESTDIR="$ROOT"
}

prepare() {
    fetch xz-utils
    (cd "$WORK/sources/xz-utils" && find src doc -type f -print0 | sort -z | xargs -0 cat) >corpus
}

serve() {
    launch sh laps "$ROOT/usr/bin/xz"
}

lap() {
    ask lap
    cmp corpus expanded >&2
    cat compressed
}
