A=1 B='x y' printenv A B
A=1 printenv A MISSING
A= printenv -0 A
env -i A=1 B=2 "$(command -v printenv)"
A=$'\xe9' printenv A
printenv -x
