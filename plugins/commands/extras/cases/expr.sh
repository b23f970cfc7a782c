expr 3 + 4
expr 7 / 2; expr 7 % 2; expr 2 '*' '(' 3 - 5 ')'; expr 99999999999999999999 + 1
expr 1 - 1
expr 2 '<' 10; expr b '<' a; expr '' '|' x; expr a '&' 0; expr a = a
expr abc123 : '[a-z]*'; expr v1.22 : 'v[0-9]\.\([0-9]\+\)'; expr abc : x
expr length grüße; expr substr hello 2 3; expr index hello lo
expr 1 / 0
expr a + 1
expr
