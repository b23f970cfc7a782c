echo $((1 + 2 * 3)) $((-7 / 2)) $((-7 % 3)) $((2 ** 3 ** 2)) $((-2 ** 2)) $((1 << 4 | 3 & 2 ^ 1)) $((~5)) $((!0)) $[1 + 1]
echo $((0x1F)) $((017)) $((2#101)) $((36#Z)) $((64#_)) $((10#08)) $(( ))
echo $((9223372036854775807 + 1)) $((-9223372036854775808 / -1)) $((2 ** 64))
i=5; echo $((i++)) $((++i)) $((i--)) $((--i)) $((i += 2, i *= 3)) $((i <<= 1)) $((1--1)) $((i+++1))
a=1+2; b=a; echo $((b * 2)) $(($a * 2)) $((unset + 1)) $(("1" + 2))
x=0; echo $((0 && x++)) $((1 || x++)) $((1 ? 2 : x++)) $((0 ? 1 / 0 : 3)) $x
a=(1 2 3); i=0; ((a[i++] += 5, a[-1] = a[1] * 2)); echo ${a[@]} $i $((a))
declare -A m; for k in "it's" 'a b' 'a]' '$x' "it's"; do ((m[$k]++)); done; for k in "${!m[@]}"; do echo "$k ${m[$k]}"; done
((0)); echo $?; ((2)); echo $?; let 'x = 1' y=x+1; echo $? $y; let 0; echo $?
echo $((1 / 0)); echo same line⏎echo next line $?
((1 +)); echo $?; let '2 = 3'; echo $?; ((08)); echo $?; ((1.5)); echo $?; ((2 ** -1)); echo $?
a=a; echo $((a))
declare -i n=2*3; n+=4; echo $n; n=abc; echo $n
readonly r=1; ((r++)); echo $? $r
RANDOM=42; echo $RANDOM $RANDOM $RANDOM
x=0; ((x = 1.5)); echo $x; a[1 +]=1⏎echo never
