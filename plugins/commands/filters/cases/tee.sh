echo a | tee one two > /dev/null
echo more | tee -a a.txt
echo a | tee /dev/stderr /dev/null nowhere/x
cat data.bin | tee copy.bin | cat
tee a.txt < empty
seq 100000 | tee big | tail -n 1; wc -l big; rm big
umask 077; echo a | tee private
echo a | tee >(cat > copy); wait $!
echo a | tee src
seq 100000 | tee -p big | head -n 1; wc -l < big; rm big
echo a | tee --output-error=exit nowhere/x other
