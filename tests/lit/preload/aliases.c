// Clones are told of memory that is mapped twice, before the call returns, and of no other.
// clang-format off
// RUN: %subject -I%root %s -o %t
// RUN: for how in twice overlap reader-first private protect numbered grow double keep anonymous segment remap child; do \
// RUN:     %play words %t $how | grep -x 'before 0, after 1' || exit 1; done
// RUN: for how in twice private double anonymous segment; do \
// RUN:     %play words %t $how early | grep -x 'before 1, after 1' || exit 1; done
// RUN: for how in once readers many; do \
// RUN:     %play words %t $how | grep -x 'before 0, after 0' && \
// RUN:     %play words %t $how early | grep -x 'before 0, after 0' || exit 1; done
// clang-format on
#include "common/protocol/channel.h"
#include "subject.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>

enum { READ = PROT_READ, WRITE = PROT_READ | PROT_WRITE, MANY = 5000 };

const volatile struct clone_words *volatile words;

static int new_file(void)
{
    int fd = memfd_create("file", 0);
    CHECK(fd >= 0 && ftruncate(fd, MANY * 2 * PAGE) == 0);
    return fd;
}

static char *map(int fd, int page, int count, int protection, int flags)
{
    char *start = mmap(NULL, count * PAGE, protection, flags, fd, page * PAGE);
    CHECK(start != MAP_FAILED);
    return start;
}

static void map_each_once(int file, int segment)
{
    char *whole = map(file, 0, 4, WRITE, MAP_SHARED);
    map(file, 4, 1, WRITE, MAP_SHARED);
    map(new_file(), 0, 4, WRITE, MAP_SHARED);
    munmap(whole + PAGE, PAGE);
    map(file, 1, 1, WRITE, MAP_SHARED);
    CHECK(mmap(whole, PAGE, WRITE, MAP_SHARED | MAP_FIXED, file, 0) == whole);
    CHECK(mmap(whole + 2 * PAGE, PAGE, READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
    map(file, 2, 1, WRITE, MAP_SHARED);
    CHECK(mremap(map(file, 8, 1, WRITE, MAP_SHARED), PAGE, 64 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
    CHECK(shmdt(shmat(segment, NULL, 0)) == 0 && shmat(segment, NULL, 0) != (void *)-1);
    for (int i = 0; i < 2; i++) {
        map(-1, 0, 1, WRITE, MAP_SHARED | MAP_ANONYMOUS);
        map(open("/dev/zero", O_RDWR), 0, 1, WRITE, MAP_SHARED);
    }
}

static void act(const char *how)
{
    int file = new_file(), segment = shmget(IPC_PRIVATE, PAGE, 0600);
    void *attached = shmat(segment, NULL, 0);
    shmctl(segment, IPC_RMID, NULL);
    if (!strcmp(how, "once")) {
        int other = shmget(IPC_PRIVATE, PAGE, 0600);
        map_each_once(file, other);
        shmctl(other, IPC_RMID, NULL);
        return;
    }
    if (!strcmp(how, "many")) {
        for (int i = 0; i < MANY; i++) {
            map(file, 2 * i, 1, WRITE, MAP_SHARED);
            munmap(map(file, 1, 1, WRITE, MAP_SHARED), PAGE);
        }
        return;
    }
    if (!strcmp(how, "readers") || !strcmp(how, "protect")) {
        char *first = map(file, 0, 2, READ, MAP_SHARED);
        map(file, 1, 1, READ, MAP_SHARED);
        map(file, 1, 1, WRITE, MAP_PRIVATE);
        mprotect(first, !strcmp(how, "readers") ? PAGE : 2 * PAGE, WRITE);
        return;
    }
    if (!strcmp(how, "reader-first"))
        map(file, 3, 1, READ, MAP_SHARED);
    char *first = map(file, 2, 2, WRITE, MAP_SHARED);
    if (!strcmp(how, "twice") || !strcmp(how, "child"))
        map(dup(file), 2, 2, WRITE, MAP_SHARED);
    if (!strcmp(how, "overlap"))
        mmap64(NULL, 3 * PAGE, READ, MAP_SHARED, file, 0);
    if (!strcmp(how, "private"))
        map(file, 3, 1, READ, MAP_PRIVATE);
    if (!strcmp(how, "numbered"))
        syscall(SYS_mmap, 0L, (long)PAGE, READ, MAP_SHARED, file, 3L * PAGE);
    if (!strcmp(how, "grow"))
        mremap(map(file, 0, 1, READ, MAP_SHARED), PAGE, 3 * PAGE, MREMAP_MAYMOVE);
    if (!strcmp(how, "double"))
        mremap(first, 0, PAGE, MREMAP_MAYMOVE);
    if (!strcmp(how, "keep"))
        mremap(first, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
    if (!strcmp(how, "anonymous"))
        mremap(map(-1, 0, 1, WRITE, MAP_SHARED | MAP_ANONYMOUS), 0, PAGE, MREMAP_MAYMOVE);
    if (!strcmp(how, "segment"))
        CHECK(shmat(segment, NULL, SHM_RDONLY) != attached);
    if (!strcmp(how, "remap"))
        remap_file_pages(first, PAGE, 0, 3, 0);
}

int main(int argc, char **argv)
{
    if (argc > 2)
        act(argv[1]);
    autojit_wait();
    int before = words->has_aliases;
    if (!strcmp(argv[1], "child") && fork())
        return wait(NULL) < 0;
    if (argc == 2)
        act(argv[1]);
    printf("before %d, after %d\n", before, (int)words->has_aliases);
}
