// The program closes every descriptor above 2 and puts its own file on the freed numbers.
// A library that keeps using its old descriptors reads, writes or closes the program's file.
// expect: specialized
#include "case.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_DESCRIPTORS = 65536 };

static char reused[MAX_DESCRIPTORS];

HOT u64 hot_afterwards(u64 x, unsigned rounds)
{
    return mix(x, rounds) + 1;
}

int main(void)
{
    u64 x = work(1, WARM);

    // Reuse the low numbers, and any other number that was open.
    for (int number = 3; number < MAX_DESCRIPTORS; number++)
        reused[number] = number < 64 || fcntl(number, F_GETFD) >= 0;
    closefrom(3);
    int file = memfd_create("data", 0);
    CHECK(file == 3 && pwrite(file, "untouched", 9, 0) == 9);
    for (int number = 4; number < MAX_DESCRIPTORS; number++)
        reused[number] = reused[number] && dup2(file, number) == number;

    // New hot code gives the library a reason to use its descriptors again.
    REPEAT (WARM / 2)
        x = hot_afterwards(x, ROUNDS);

    int lost = 0;
    for (int number = 3; number < MAX_DESCRIPTORS; number++)
        lost += reused[number] && fcntl(number, F_GETFD) != 0;
    char content[32] = "";
    long length = pread(file, content, sizeof content - 1, 0);
    long offset = lseek(file, 0, SEEK_CUR);
    printf("lost %d, offset %ld, length %ld, %s\n", lost, offset, length, content);
    show("hash", x);
    return 0;
}
