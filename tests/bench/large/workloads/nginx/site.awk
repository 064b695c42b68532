# Writes a small site into html, and the file urls, of which each 16 lines ask for every kind of page.
function write(name, text) {
    printf "%s", text >("html/" name)
    close("html/" name)
}

function links(count, seed,    i, text) {
    for (i = 0; i < count; i++)
        text = text sprintf("<li><a href=\"/article/%d/more\">Article %d</a></li>\n", (seed + i * 7) % 50, seed * i)
    return text
}

function url(path) {
    print "http://localhost" path >"urls"
}

BEGIN {
    write("menu.html", links(8, 3))
    for (n = 0; n < 50; n++) {
        write("page" n ".html", "<html><body>" links(12, n) "</body></html>\n")
        write("list" n ".html", "<html><body>" links(50, n) "</body></html>\n")
        write("style" n ".css", sprintf("body { margin: %dpx; color: #222 }\n", n))
        write("icon" n ".png", links(30, n + 1))
        write("home" n ".shtml", "<!--# include virtual=\"/menu.html\" --><!--# if expr=\"$language = de\" -->Hallo" \
              "<!--# else -->Hello<!--# endif -->" links(30, n) "<!--# echo var=\"request_uri\" -->\n")

        url("/list" n ".html")
        url("/home" n ".shtml")
        url("/mirror/list" n ".html")
        url("/old/page" n ".html?from=feed")
        for (i = 0; i < 2; i++) {
            url("/api/v1/stock?item=" (n * 2 + i) "&fields=name%2Cprice")
            url("/article/" (n + i) % 50 "/a-title-in-words")
            url("/page" (n * 3 + i) % 50 ".html")
            url("/style" (n + i) % 50 ".css?v=12")
            url("/icon" (n + i) % 50 ".png")
            url("/icon" (n * 7 + i) % 50 ".png")
        }
    }
}
