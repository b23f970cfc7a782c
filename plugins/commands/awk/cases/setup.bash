printf 'one\ntwo\nthree\nfour\n' > a.txt
printf 'one\nthree\nfour\nfive\n' > b.txt
cat > app.log <<'END'
2026-01-02 10:00:01 INFO start user=ann
2026-01-02 10:00:05 ERROR failed after 120ms
2026-01-02 10:01:00 INFO retry user=bob
2026-01-02 10:02:30 WARN slow 950ms
2026-01-02 10:03:00 INFO done
END
printf 'one\r\ntwo\r\n' > crlf.txt
printf 'name,city,age\nann,Oslo,31\nbob,Lima,25\ncy,Oslo,40\n' > data.csv
printf 'a,"b, c",,d\n"",e\n' > quoted.csv
: > empty
printf 'banana\napple\ncherry\napp\napple\nDate\n' > fruit.txt
printf 'caf\xe9 cr\xe8me\n\x00\xff x\n' > latin1.txt
printf 'start\nend' > nonl.txt
printf '# Notes\n\nUse a.b or axb, with -v.\nThe end of the notes.\n\nthe rest\n' > notes.md
printf '10\n9\n-1\n100\n2.5\n' > numbers.txt
printf 'héllo wörld\n日本語 ÉTÉ\n' > utf8.txt
mkdir dir
cat > count.awk <<'END'
#!/usr/bin/awk -f
# Counts the words of each length.
function add(word,    size) {
    size = length(word)
    if (size in counts)
        counts[size]++
    else
        counts[size] = 1
}

{ for (i = 1; i <= NF; i++) add($i) }

END {
    for (size in counts) {
        printf "%d: %d\n",
            size, \
            counts[size]
    }
}
END
