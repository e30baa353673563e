CFLAGS = -O2
app: app.c
