[ "$(groups)" = "$(id -Gn)" ]
groups nobody-of-that-name
groups -x
