# known failure: without -G, uutils' takes a line as the context, and not a sentence
ptx a.txt
ptx -G docs/guide.md
# known failure: without -G, uutils' takes a line as the context, and not a sentence
ptx -O -w 40 notes.md
ptx missing
