# ripgrep leaves the order of files to its threads unless it is asked for one, so most cases ask.

# What is searched
rg --sort=path foo
rg --sort=path nothing
rg --sort=path foo .
rg --sort=path foo ./src
rg --sort=path foo src/
rg --sort=path foo src/util/..
rg --sort=path foo README.md
rg --sort=path foo README.md src
rg --sort=path foo missing README.md
rg --sort=path foo run.log target link.md linked
rg --sort=path foo < README.md
rg --sort=path foo < empty
rg --sort=path -H foo < README.md
rg --sort=path foo src < README.md
rg --sort=path foo - src < README.md
rg --sort=path -f - < patterns
rg --sort=path --files
rg --sort=path --files < README.md
rg --sort=path --files src nested
rg --sort=path --files -0
rg --sort=path --files -q
rg --sort=path --files -g nothing
rg --sort=path --files --hidden
rg --sort=path --files -.  -g '!.git'
rg --sort=path --files -u
rg --sort=path --files -uu
rg --sort=path -l -uuu foo
rg --sort=path --files --no-ignore-vcs
rg --sort=path --files --no-ignore-dot
rg --sort=path --files --no-ignore-exclude
rg --sort=path --files --no-ignore-parent src
rg --sort=path --files --no-ignore --ignore
rg --sort=path --files --ignore-file .gitignore -u
rg --sort=path --files -L
rg --sort=path --files -d 1
rg --sort=path --files --max-depth 0 src README.md
rg --sort=path --files --max-depth=2
rg --sort=path --files --max-filesize 10
rg --sort=path --files --max-filesize 1K
rg --sort=path --files -g '*.py'
rg --sort=path --files -g '*.{md,rs}'
rg --sort=path --files -g '*.log'
rg --sort=path --files -g '!src'
rg --sort=path --files -g '!*.txt' -g '!**/util/**'
rg --sort=path --files -g 'src/*.py' .
rg --sort=path --files -g 'src/**' src
rg --sort=path --files -g '.env*'
rg --sort=path --files --iglob '*.rs'
rg --sort=path --files --glob-case-insensitive -g '*.rs'
rg --sort=path --files -t py
rg --sort=path --files -tpy -trust
rg --sort=path --files -T py --type-not=md
rg --sort=path --files --type-add 'note:*.{txt,log}' -t note
rg --sort=path --files --type-clear py --type-add 'py:*.md' -t py
rg --files --sortr path
rg -l foo --sort modified README.md crlf.txt latin.txt
rg -l foo --sortr modified README.md crlf.txt latin.txt
rg --sort=path foo -g nothing
rg --sort=path foo -g nothing src

# Matching
rg --sort=path -i foo README.md src
rg --sort=path -S foo README.md
rg --sort=path -S Foo README.md
rg --sort=path -i -s foo README.md
rg --sort=path -w foo README.md
rg --sort=path -x foo
rg --sort=path -x --crlf foo crlf.txt
rg --sort=path -F a.b
rg --sort=path -F 'foo(' src
rg --sort=path -v foo README.md
rg --sort=path -e alpha -e beta
rg --sort=path -e -v
rg --sort=path -- -v
rg --sort=path -f patterns
rg --sort=path -f empty
rg --sort=path '' src/main.rs
rg --sort=path '^def \w+\(' -n
rg --sort=path 'alpha|TODO'
rg --sort=path 'caf.\b'
rg --sort=path --no-unicode 'caf. '
rg --sort=path -E latin1 café latin.txt
rg --sort=path -E none foo utf16.txt
rg --sort=path -m1 foo
rg --sort=path -m0 foo
rg --sort=path -U 'alpha.*\n.*foo' -n
rg --sort=path -U --multiline-dotall 'alpha.*beta'
rg --sort=path --stop-on-nonmatch def src/app.py
rg --sort=path --null-data bar data.bin
rg --sort=path foo data.bin
rg --sort=path -c foo data.bin
rg --sort=path -a foo data.bin
rg --sort=path --binary bar
rg --sort=path -P 'foo(?!bar)\b' -n
rg --sort=path -oP '(?<=def )\w+'
rg --sort=path -obP '(?<= )foo' latin.txt
rg --sort=path -P '(o)\1.*(?!x)z' latin.txt
rg --sort=path -oP 'def \K\w+'
rg --sort=path -P '(o)\1' -r '<$1>' README.md
rg --sort=path -P '(?<name>f)oo' -r '$name' latin.txt
rg --sort=path -PSw 'foo' README.md
rg --sort=path -Px 'foo' -l
rg --sort=path -PU 'alpha\(\):\n(?=\s+return)'

# Output
rg --sort=path -n foo src
rg --sort=path -nN foo src
rg --sort=path -H foo README.md
rg --sort=path -I foo src
rg --sort=path --no-heading --line-number --color=never foo
rg --sort=path --heading -n foo
rg --sort=path -p foo src
rg --sort=path --color always -c foo src
rg --sort=path -o 'foo\(.\)' -n
rg --sort=path -o -r '$1' 'def (\w+)'
rg --sort=path -rn foo README.md
rg --sort=path -l foo
rg --sort=path -l0 foo
rg --sort=path --files-without-match foo
rg --sort=path -c foo
rg --sort=path -c foo README.md
rg --sort=path -c --include-zero foo src
rg --sort=path -co foo src
rg --sort=path --count-matches foo
rg --sort=path --count-matches -v foo src
rg --sort=path -q foo
rg --sort=path -q nothing
rg --sort=path -q foo missing README.md
rg --sort=path --no-messages foo missing
rg --sort=path -n -A1 def
rg --sort=path -n -B 2 beta
rg --sort=path -C1 'foo|TODO' src
rg --sort=path -A0 -C2 beta
rg --sort=path -C1 --context-separator '~\t~' foo src README.md
rg --sort=path -C1 --no-context-separator foo src README.md
rg --sort=path -nC1 --field-match-separator '|' --field-context-separator '+' beta
rg --sort=path --passthru foo src/app.py
rg --sort=path --passthru -A1 alpha src/app.py
rg --sort=path --column foo src
rg --sort=path --vimgrep foo src/app.py
rg --sort=path -b foo README.md
rg --sort=path -M 10 foo src
rg --sort=path -M 10 --max-columns-preview foo src
rg --sort=path --trim foo README.md
rg --sort=path -j4 --no-config --line-buffered foo src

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

# Outside a repository, .gitignore counts only on request. A sandbox does not let .git be removed.
d=$(mktemp -d); cp -r .gitignore .ignore src *.log "$d"; (cd "$d"; rg --files | sort); rm -r "$d"
d=$(mktemp -d); cp -r .gitignore .ignore src *.log "$d"; (cd "$d"; rg --files --no-require-git | sort); rm -r "$d"
d=$(mktemp -d); cp -r .gitignore .ignore src *.log "$d"; (cd "$d"; rg -l foo src | sort); rm -r "$d"

# Symlinks that loop or dangle
ln -s .. src/up; ln -s nowhere dangling; rg -l foo | sort
ln -s .. src/up; ln -s nowhere dangling; rg --sort=path -lL foo
ln -s nowhere dangling; rg foo dangling

# Statistics and JSON, without their times
rg --sort=path --stats foo src | grep -v seconds
rg --sort=path --json -C1 foo src latin.txt | jq -cS 'del(.data.stats.elapsed, .data.elapsed_total)'
rg --sort=path --json nothing src | jq -cS 'del(.data.stats.elapsed, .data.elapsed_total)'

# Among other processes
rg -n foo | sort
rg alpha < /dev/null
echo alpha | xargs rg
echo piped alpha | rg alpha
true | rg alpha
rg alpha <&-
cd src; rg --files | sort; rg -l foo .. | sort
rg -A=1 alpha > found
set -o pipefail; seq 100000 > big; rg -j2 -g big 1 | head -n 1
yes | rg -m2 y
rg -oP '\Qa.b\E\h[[a]' README.md
