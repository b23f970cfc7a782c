# What is searched
rg foo
rg nothing
rg foo .
rg foo ./src
rg foo src/
rg foo src/util/..
rg foo README.md
rg foo README.md src
rg foo missing README.md
rg foo run.log target link.md linked
rg foo < README.md
rg foo < empty
rg -H foo < README.md
rg foo src < README.md
rg foo - src < README.md
rg -f - < patterns
rg --files
rg --files < README.md
rg --files src nested
rg --files -0
rg --files -q
rg --files -g nothing
rg --files --hidden
rg --files -.  -g '!.git'
rg --files -u
rg --files -uu
rg -l -uuu foo
rg --files --no-ignore-vcs
rg --files --no-ignore-dot
rg --files --no-ignore-exclude
rg --files --no-ignore-parent src
rg --files --no-ignore --ignore
rg --files --ignore-file .gitignore -u
rg --files -L
rg --files -d 1
rg --files --max-depth 0 src README.md
rg --files --max-depth=2
rg --files --max-filesize 10
rg --files --max-filesize 1K
rg --files -g '*.py'
rg --files -g '*.{md,rs}'
rg --files -g '*.log'
rg --files -g '!src'
rg --files -g '!*.txt' -g '!**/util/**'
rg --files -g 'src/*.py' .
rg --files -g 'src/**' src
rg --files -g '.env*'
rg --files --iglob '*.rs'
rg --files --glob-case-insensitive -g '*.rs'
rg --files -t py
rg --files -tpy -trust
rg --files -T py --type-not=md
rg --files --type-add 'note:*.{txt,log}' -t note
rg --files --type-clear py --type-add 'py:*.md' -t py
rg --files --sortr path
rg -l foo --sort modified README.md crlf.txt latin.txt
rg -l foo --sortr modified README.md crlf.txt latin.txt
rg foo -g nothing
rg foo -g nothing src

# Matching
rg -i foo README.md src
rg -S foo README.md
rg -S Foo README.md
rg -i -s foo README.md
rg -w foo README.md
rg -x foo
rg -x --crlf foo crlf.txt
rg -F a.b
rg -F 'foo(' src
rg -v foo README.md
rg -e alpha -e beta
rg -e -v
rg -- -v
rg -f patterns
rg -f empty
rg '' src/main.rs
rg '^def \w+\(' -n
rg 'alpha|TODO'
rg 'caf.\b'
rg --no-unicode 'caf. '
rg -E latin1 café latin.txt
rg -E none foo utf16.txt
rg -m1 foo
rg -m0 foo
rg -U 'alpha.*\n.*foo' -n
rg -U --multiline-dotall 'alpha.*beta'
rg --stop-on-nonmatch def src/app.py
rg --null-data bar data.bin
rg foo data.bin
rg -c foo data.bin
rg -a foo data.bin
rg --binary bar
rg -P 'foo(?!bar)\b' -n
rg -oP '(?<=def )\w+'
rg -obP '(?<= )foo' latin.txt
rg -P '(o)\1.*(?!x)z' latin.txt
rg -oP 'def \K\w+'
rg -P '(o)\1' -r '<$1>' README.md
rg -P '(?<name>f)oo' -r '$name' latin.txt
rg -PSw 'foo' README.md
rg -Px 'foo' -l
rg -PU 'alpha\(\):\n(?=\s+return)'

# Output
rg -n foo src
rg -nN foo src
rg -H foo README.md
rg -I foo src
rg --no-heading --line-number --color=never foo
rg --heading -n foo
rg -p foo src
rg --color always -c foo src
rg -o 'foo\(.\)' -n
rg -o -r '$1' 'def (\w+)'
rg -rn foo README.md
rg -l foo
rg -l0 foo
rg --files-without-match foo
rg -c foo
rg -c foo README.md
rg -c --include-zero foo src
rg -co foo src
rg --count-matches foo
rg --count-matches -v foo src
rg -q foo
rg -q nothing
rg -q foo missing README.md
rg --no-messages foo missing
rg -n -A1 def
rg -n -B 2 beta
rg -C1 'foo|TODO' src
rg -A0 -C2 beta
rg -C1 --context-separator '~\t~' foo src README.md
rg -C1 --no-context-separator foo src README.md
rg -nC1 --field-match-separator '|' --field-context-separator '+' beta
rg --passthru foo src/app.py
rg --passthru -A1 alpha src/app.py
rg --column foo src
rg --vimgrep foo src/app.py
rg -b foo README.md
rg -M 10 foo src
rg -M 10 --max-columns-preview foo src
rg --trim foo README.md
rg -j4 --no-config --line-buffered foo src

# Errors
rg
rg 'foo(' src
rg 'a\nb'
rg '\x00'
rg '(?=a)'
rg -P '('
rg -t nothing foo
rg -g '[' foo
rg -A x foo
rg -E nothing foo
rg -f missing
rg --color=sometimes foo
rg --include='*.py' foo
rg -R foo
