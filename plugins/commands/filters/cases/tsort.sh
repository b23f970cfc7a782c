printf 'a b\nb c\n' | tsort
printf 'a c\nb c\nc e\nc d\nx x\n' | tsort
printf 'a b\nb a\n' | tsort
echo a | tsort
tsort missing
# known failure: after reporting a loop, it may break the loop elsewhere
printf 'f c\nf b\nc f\n' | tsort
