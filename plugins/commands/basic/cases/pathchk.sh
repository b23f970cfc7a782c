pathchk a.txt new/file
pathchk -p 'with space.txt'
pathchk -P ''
pathchk a.txt/x
