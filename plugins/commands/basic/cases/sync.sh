sync
sync a.txt src
sync missing
