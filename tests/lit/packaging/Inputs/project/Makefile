CFLAGS = -O2
CPPFLAGS = -DPARSE
app: app.c libparse.a
libparse.a: parse.o
	$(AR) rcs $@ $^
