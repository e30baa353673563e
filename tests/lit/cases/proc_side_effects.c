// Hot functions write to a file, through stdio and by inline system calls. A rehearsal or probe
// that lets a system call through repeats the output or moves the file's offset.
// expect: specialized
#include "case.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static HOT u64 hot_write(u64 x, unsigned rounds, int fd, FILE *stream)
{
    REPEAT (256)
        x = mix(x, rounds);
    CHECK(write(fd, &x, 1) == 1);
    putc((int)x, stream);
    return x;
}

static HOT u64 hot_seek(u64 x, unsigned rounds, int fd)
{
    REPEAT (256)
        x = mix(x, rounds);
    long offset = SYS_lseek;
    __asm__ volatile("syscall" : "+a"(offset) : "D"(fd), "S"(1), "d"(SEEK_CUR) : "rcx", "r11", "memory");
    return x + offset;
}

int main(void)
{
    int fd = memfd_create("bytes", 0);
    FILE *stream = fdopen(fd, "w");
    u64 x = 1;
    REPEAT (WARM / 256)
        x = hot_write(x, ROUNDS, fd, stream);
    REPEAT (TAIL / 256)
        x = hot_seek(x, ROUNDS, fd);
    printf("%lx %ld\n", x, ftell(stream));
}
