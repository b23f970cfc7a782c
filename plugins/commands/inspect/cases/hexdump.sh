hexdump -C h
hexdump h
hexdump -b h; hexdump -c h data.bin; hexdump -d h; hexdump -o h; hexdump -x h
hexdump -C < utf16.txt; hexdump -C empty
hexdump -C long.txt; hexdump -Cv -n 64 long.txt; hexdump -C -n 40 long.txt
hexdump -C -s 5 -n 0x10 h; hexdump -C -s 30 h; hexdump -C -s 30 h plain.txt
hexdump -C -n 1K /dev/zero
hexdump -c -x plain.txt
hexdump -e '4/1 "%02x " "\n"' h
hexdump -v -e '/1 "%02X"' h; hexdump -ve '1/1 "%.2x\n"' data.bin
hexdump -n 8 -e '2/4 "%08x" 1 "\n"' h; hexdump -e '"%d\n"' data.bin; hexdump -e '/2 "%6u|"' h; hexdump -e '/1 "%-4d"' data.bin
hexdump -e '"%04_ad\t" 8/1 "%02x "' -e '" " "%_p"' -e '"\n"' h
hexdump -e '%x' h
hexdump -C missing h
hexdump -z h
