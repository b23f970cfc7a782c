ptx a.txt
ptx -G docs/guide.md
# known failure: a sentence that does not fit in a line is refused
ptx -O -w 40 notes.md
ptx missing
ptx -f -w 160 notes.md; ptx -O -w 160 notes.md
