diff -u a.txt b.txt > p; patch a.txt < p; rm p
diff -u --label a/a.txt --label b/a.txt a.txt b.txt | patch -p1
diff -u a.txt b.txt > p; patch -R b.txt p; rm p
cp a.txt a.new; echo z >> a.new; diff -u a.txt a.new > p; patch < p; rm p
cp -r src changed; echo z >> changed/lib.rs; rm changed/main.rs; mkdir changed/n; echo n > changed/n/f; diff -ruN src changed > p; patch -d src -p1 -i ../p; rm p
seq 30 > f; sed '4d;25s/$/x/' f | diff -u f - > p; sed -i '1i top' f; patch -s --no-backup-if-mismatch f p; rm p
diff -u nonl.txt a.txt | patch nonl.txt; diff -u crlf.txt empty | patch --dry-run b.txt
printf -- '--- /dev/null\n+++ b/new/f\n@@ -0,0 +1 @@\n+x\n' | patch -p1

# Hunks that do not fit exactly
printf 'banana\napple\ncherry\nbanana\napple\ncherry\nfig\napple\n' > w; printf -- '--- a/w\n+++ b/w\n@@ -4,3 +4,3 @@\n wrong\n-apple\n+APPLE\n cherry\n' | patch -p1 --no-backup-if-mismatch
printf -- '--- f\n+++ f\n@@ -1,3 +1,3 @@\n 4\n-5\n+x\n 6\n' | patch
printf -- '--- a/f\t2020-01-01 00:00:00\n+++ b/f\t2021-01-01\n@@ -1,2 +1,3 @@ fn x\n-1\n+x\n+y\n 2\n@@ -5,2 +6,2 @@ fn y\n+b\n-a\n 6\n' | patch -p1
printf -- '--- f\n+++ f\n@@ -4,3 +4,3 @@\n a\n-5\n+x\n b\n' | patch -F0
printf -- '--- f\n+++ f\n@@ -5 +5 @@\n-5\n+x\n@@ -2 +2 @@\n-2\n+y\n' | patch
printf -- '--- f\n+++ f\n@@ -1,0 +1,2 @@\n+a\n+b\n@@ -20,0 +22 @@\n+c\n' | patch
printf -- '--- a/src/tool.py\n+++ b/src/tool.py\n@@ -1,2 +1,2 @@\n def  run(): \n-\tpass\n+    return\n' | patch -l -p1
printf -- '--- f\n+++ f\n@@ -1 +1 @@\n-a\n+x\n' > p; patch --dry-run < p; patch -s -o - < p; patch -r - < p; patch -r failed < p; cat p p | patch

# A patch that has been applied already
diff -u b.txt a.txt | patch a.txt
diff -u b.txt a.txt | patch -N a.txt
diff -u b.txt a.txt | patch -t a.txt
diff -u b.txt a.txt | patch -f a.txt
diff -u b.txt a.txt | patch -s a.txt
diff -u a.txt b.txt | patch -R a.txt
diff -u a.txt b.txt | patch -Rt a.txt

# Malformed patches
printf -- '--- f\n+++ f\n@@ -1,3 +1,3 @@\n-1\n+x\n' | patch
printf -- '--- f\n+++ f\n@@ -1,4 +1,4 @@\n-1\n+x\n' | patch
printf -- '--- f\n+++ f\n@@ -1,5 +1,5 @@\n-1\n+x\n' | patch
printf -- '--- f\n+++ f\n@@ -1,3 +1,4 @@\n-1\n+x\n' | patch
printf -- '--- f\n+++ f\n@@ -1 +1 @@\n-1\n+x\n@@ -3,2 +3,2 @@\n-3\n+y\nfoo\n' | patch 2>&1
printf -- '--- f\n+++ f\n@@ -1,2 +1,2 @@\n-1\n+x\n 2' | patch
printf -- '--- f\n+++ f\n@@ -1 +1 @@\n-1\n+x' | patch
printf -- '--- f\n+++ f\n@@\n-1\n+x\n 2\n' | patch
printf -- '--- f\n+++ f\n@@ -1,2 +1,2 @@\n 1\n 2\n' | patch
printf -- '--- f\n+++ f\n@@ -a +b @@\n-1\n+2\n' | patch
printf '*** Begin Patch\n*** Update File: f\n@@\n-1\n+x\n*** End Patch\n' | patch -p0
printf -- '@@ -1 +1 @@\n-1\n+2\n' > p; patch < p; patch f p
printf 'a\n\nb\n' > g; printf -- '--- g\n+++ g\n@@ -1,3 +1,3 @@\n a\n\n-b\n+c\n' | patch
printf -- '  --- f\n  +++ f\n  @@ -5 +5 @@\n  -5\n  +x\n' | patch
printf 'Subject: fix\n\n---\n f | 2 +-\n\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-1\n+x\n-- \n2.39\n' | patch -p1
printf -- '--- f\n+++ f\n@@ -1 +1 @@\n-1\n+x\nabc' | patch
patch; echo junk | patch f
patch -i missing
patch -d missing < a.txt
patch --nonsense

# Line endings and bytes
printf -- '--- f\r\n+++ f\r\n@@ -1 +1 @@\r\n-1\r\n+x\r\n' | patch
printf -- '--- crlf.txt\n+++ crlf.txt\n@@ -1 +1 @@\n-one\n+x\n' | patch
printf -- '--- crlf.txt\n+++ crlf.txt\n@@ -1 +1 @@\n-one\r\n+x\r\n' | patch
printf -- '--- crlf.txt\r\n+++ crlf.txt\r\n@@ -1 +1 @@\r\n-one\r\n+x\r\n' | patch --binary
diff -u a.txt latin1.txt | patch a.txt; diff -u b.txt nonl.txt | patch b.txt
printf -- '--- nonl.txt\n+++ nonl.txt\n@@ -1,2 +1,3 @@\n start\n end\n+more\n' | patch
# known failure: the real program joins two lines of the reject file, where this one marks the missing line break
printf -- '--- f\n+++ f\n@@ -9 +9 @@\n-z\n\\ No newline at end of file\n+x\n' | patch

# Finding the file
printf -- 'junk\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-1\n+2\n' > p; patch < p; patch -p1 -t < p; patch -s -p1 < p
printf -- '--- a/src/tool.py\n+++ b/src/tool.py\n@@ -2 +2 @@\n-    pass\n+    return\n' > p; patch -p0 < p; patch -p5 < p; patch -p2 -d src < p
printf -- '--- with space.txt\t\n+++ with space.txt\t\n@@ -1 +1 @@\n-spaced\n+x\n' | patch
diff -u 'with space.txt' <(echo x) | patch
printf 'Index: f\n1c1\n< 1\n---\n> x\n' | patch
printf -- '--- link.txt\n+++ link.txt\n@@ -1 +1 @@\n-one\n+x\n' | patch
printf -- '--- ../f\n+++ ../f\n@@ -1 +1 @@\n-1\n+x\n' | patch -d src -p0
printf -- '--- /dev/null\n+++ ../new\n@@ -0,0 +1 @@\n+x\n' | patch -d src -p0
ln -s ../docs src/out; printf -- '--- /dev/null\n+++ out/new\n@@ -0,0 +1 @@\n+x\n' | patch -d src -p0

# Creating and deleting
printf -- '--- /dev/null\n+++ f\n@@ -0,0 +1 @@\n+x\n' > p; patch < p; patch -N < p; patch -f < p; patch -t < p
printf -- '--- h\n+++ h\n@@ -0,0 +1,2 @@\n+a\n+b\n' | patch
printf -- '--- f\n+++ f\n@@ -0,0 +1 @@\n+x\n' | patch
printf -- '--- a/docs/guide.md\n+++ /dev/null\n@@ -1 +0,0 @@\n-# Guide\n' > p; patch -p1 < p; patch -p1 < p; patch -R -p1 < p
printf -- '--- f\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n' | patch
diff -u a.txt empty | patch a.txt; diff -u b.txt empty | patch -E b.txt
cp -r src new; rm new/lib.rs; echo n > new/added; diff -rcN src new | patch -d src -p1

# git's headers
printf 'diff --git a/f b/d/g\nsimilarity index 100%%\nrename from f\nrename to d/g\ndiff --git a/e b/e\nnew file mode 100755\nindex 0000000..e69de29\n' | patch -p1
printf 'diff --git a/f b/g\nrename from f\nrename to g\n--- a/f\n+++ b/g\n@@ -1 +1 @@\n-1\n+x\n' > p; patch -p1 < p; cat g; patch -p1 -R < p
printf 'diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-1\n+x\ndiff --git a/f b/g\ncopy from f\ncopy to g\n' | patch -p1
printf 'diff --git a/a.txt b/b.txt\nrename from a.txt\nrename to b.txt\ndiff --git a/b.txt b/c.txt\nrename from b.txt\nrename to c.txt\n' | patch -s -p1 --dry-run
printf 'diff --git a/f b/f\nold mode 100644\nnew mode 100755\n' | patch -p1
printf 'diff --git a/empty b/empty\ndeleted file mode 100644\nindex e69de29..0000000\n' | patch -p1
printf 'diff --git a/x b/f\nrename from x\nrename to f\n' | patch -p1; printf 'diff --git a/x b/y\nrename from x\nrename to y\n' | patch -p1
printf 'diff --git a/f b/f\nindex 1..2 100644\nGIT binary patch\nliteral 1\nx\n' | patch -p1
# known failure: a change that git has left out is a failure, and the real program passes over it
printf 'diff --git a/f b/f\nindex 1..2 100644\nBinary files a/f and b/f differ\n' | patch -p1
printf 'diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+f\n\\ No newline at end of file\n' | patch -p1
printf 'diff --git "a/\\303\\251" "b/\\303\\251"\nnew file mode 100644\n--- /dev/null\n+++ "b/\\303\\251"\n@@ -0,0 +1 @@\n+x\n' | patch -p1

# Other formats and outputs
diff a.txt b.txt | patch a.txt
diff -c a.txt b.txt | patch -b a.txt
diff -C0 a.txt nonl.txt | patch -b -z .old a.txt
printf '2c2\n< a\n---\n> b\n4a5\n> x\n7d7\n< z\n' | patch f
printf '*** f\n--- f\n*************** x\n*** 1,3 ****\n  a\n! b\n  c\n--- 1,4 ----\n  a\n! x\n  c\n+ d\n***************\n*** 6,7 ****\n- q\n  r\n--- 7 ----\n' | patch
diff -u a.txt b.txt > p; touch out; patch -o out a.txt p; patch -o - a.txt p
# known failure: the real program makes a new output file private, whatever the umask
diff -u a.txt b.txt | patch -o out a.txt
diff -u a.txt b.txt | patch -u --verbose a.txt | grep -v '^Using Plan'
# known failure: the line about how the real program holds the file in memory is left out
diff -u a.txt b.txt | patch --verbose a.txt
chmod 750 a.txt; diff -u a.txt b.txt | patch a.txt
