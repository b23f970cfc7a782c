sample_files
printf 'a,"b, c",,d\n"",e\n' > quoted.csv
printf 'caf\xe9 cr\xe8me\n\x00\xff x\n' > latin1.txt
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
