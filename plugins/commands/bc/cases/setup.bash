printf '10\n9\n-1\n100\n2.5\n' > numbers.txt
cat > factorial.bc <<'END'
/* The factorial,
   by recursion. */
define f(n) {
    if (n <= 1) return (1)  # the end
    return n * f(n - 1)
}
END
printf 'x = read(); y = read(); x * y\nquit\n' > product.bc
