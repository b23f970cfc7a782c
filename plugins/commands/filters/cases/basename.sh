basename src/main.rs .rs; dirname src/util/io.rs
basename -a -s .txt a.txt b.txt
basename a/b/; basename /; basename ''; basename a/.; basename .rs .rs; basename -z a/b
basename $'a/caf\xe9'
basename
basename a b c
# The messages are in the program. Otherwise their ids would show.
for name in basename cut readlink realpath rmdir seq tee tr uniq yes; do $name --help > help && ! grep -e "$name-about" -e "$name-usage" help; echo $?; done; rm help
