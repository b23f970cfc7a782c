xzcat made/app.log.xz - < made/app.log.xz
xzcat made/src.txz | tar t
xzcat a.txt
xzcat missing made/app.log.xz
