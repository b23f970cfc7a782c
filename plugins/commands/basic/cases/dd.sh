dd if=data.bin of=out.bin bs=1 skip=2 count=4
dd if=a.txt status=none
dd if=a.txt bs=4 status=noxfer 2>&1
dd if=a.txt ibs=4 obs=7 of=out status=noxfer 2>&1
dd if=/dev/zero bs=1M count=3 status=none | wc -c
dd if=/dev/urandom bs=2x1K count=2 status=none | wc -c
printf XY | dd of=a.txt bs=1 seek=4 conv=notrunc status=none
printf XY | dd of=a.txt bs=1 seek=4 status=none
dd if=/dev/null of=sparse bs=1 seek=100 status=none
dd if=a.txt of=b.txt oflag=append conv=notrunc status=none
dd if=a.txt bs=8 conv=sync,ucase status=noxfer 2>&1
cat a.txt | dd bs=4 skip=1 count=2 iflag=fullblock status=none
dd if=a.txt skip=2 count=5 iflag=skip_bytes,count_bytes status=none; dd if=a.txt skip=2B count=5B status=none
{ dd bs=4 count=1 status=none; echo -; cat; } < a.txt
dd if=a.txt of=b.txt conv=excl
dd if=missing
dd bs=0
dd bs=x
dd conv=nonsense
dd nonsense
