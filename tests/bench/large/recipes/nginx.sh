#!/bin/bash
# nginx with one worker, on a Unix socket. A lap asks for static, compressed, assembled, rewritten and proxied pages.

compile() {
    unpack nginx
    ./configure --with-cc-opt="$CFLAGS -fPIC $CPPFLAGS" --with-ld-opt="$LDFLAGS -fPIC" --error-log-path=stderr \
        --with-compat --with-debug --with-pcre-jit --with-threads \
        --with-http_{ssl,stub_status,realip,auth_request,v2,dav,slice,addition,gunzip,gzip_static,secure_link,sub}_module
    make
    cp objs/nginx "$ROOT/usr/bin"
}

prepare() {
    mkdir html
    awk -f site.awk
}

serve() {
    sed -i "s|@RUN@|$RUN|" nginx.conf
    launch "$ROOT/usr/bin/nginx" -p "$RUN" -c nginx.conf
    await test -S front
}

transactions() {
    echo 48000
}

# Unlike wrk and ab, h2load sends a fixed number of requests for a list of pages. It discards the pages, so curl fetches
# one of each kind.
lap() {
    local headers=(-H 'Accept-Encoding: gzip' -H 'Cookie: theme=dark; session=5f2a9c' -H 'Accept-Language: de, en;q=0.8')
    timeout 120 h2load --h1 --base-uri "unix:$RUN/front" --input-file urls -n "$(transactions)" -c 16 "${headers[@]}" |
        grep -E '^(requests|status codes):' | tee counts
    grep -q "$(transactions) succeeded" counts || die "some requests to ${RUN##*/} failed; see $RUN/log"
    head -n 16 urls | xargs curl --disable --silent --fail --noproxy '*' --unix-socket front "${headers[@]}"
}

quit() {
    kill -QUIT "$(<pid)"
}
