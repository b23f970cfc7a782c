mkdir -p .git/info .github nested/.git src/gen src/util target vendor
for file in .git/HEAD forced.log keep.log local.txt nested/inner.log run.log src/debug.log \
    src/gen/out.py src/skip.py target/a.rs vendor/v.js; do
    echo foo > "$file"
done
echo foo=hidden > .env.sample
echo local.txt > .git/info/exclude
echo 'run: foo' > .github/ci.yml
printf '/target\r\n*.log\n!keep.log\nsrc/gen/\n!.github\n' > .gitignore
printf 'vendor/\n!forced.log\n' > .ignore
printf '# Foo\n\nfoo bar foobar\na.b axb\n-v\n  indented foo\ncafé\n' > README.md
printf 'foo\r\nbar\r\n' > crlf.txt
printf 'foo\0bar\nfoo\n' > data.bin
: > empty
printf 'caf\xe9 foo foo \xe9\n\xf0' > latin.txt
echo > nested/.git/HEAD
printf 'beta\nbar$\n' > patterns
echo /skip.py > src/.rgignore
printf 'import os\n\ndef alpha():\n    return foo(1)\n\n\n\ndef beta(x):\n    return foo(x) + foo(2)' > src/app.py
printf 'fn main() {\n    // TODO: Foo\n}\n' > src/main.rs
echo 'fn foo() {}' > src/util/Lib.RS
printf '\xff\xfef\0o\0o\0\n\0' > utf16.txt
ln -s README.md link.md
ln -s src/util linked
touch -d 2020-01-01 latin.txt
touch -d 2020-01-02 README.md
touch -d 2020-01-03 crlf.txt
