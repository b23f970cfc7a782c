basename src/main.rs .rs; dirname src/util/io.rs
basename -a -s .txt a.txt b.txt
basename a/b/; basename /; basename ''; basename a/.; basename .rs .rs; basename -z a/b
basename $'a/caf\xe9'
basename
basename a b c
