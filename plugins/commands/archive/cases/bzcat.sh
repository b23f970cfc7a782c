bzcat made/app.log.bz2; bzcat < made/app.log.bz2
# known failure: a dash is stdin, and the real program passes over it
bzcat made/app.log.bz2 - < made/app.log.bz2
bzcat made/src.tbz | tar t
bzcat a.txt
bzcat missing made/app.log.bz2
