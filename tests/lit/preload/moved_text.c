// A program that moves its code to anonymous memory, as for huge pages, is specialized, whether it does so before or
// after it gets hot. In a file that stands for hugetlbfs, its functions are declined with a reason.
// clang-format off
// RUN: %cc %stock -I%cases -I%S/Inputs %s -o %t
// RUN: %same --specialized hot_mix -- %t early
// RUN: %same --specialized hot_mix -- %t late
// RUN: %same --function hot_mix --reason NO_SITE -- %t file
// RUN: %cc %packed -no-pie -fuse-ld=lld -I%cases -I%S/Inputs %s -o %t
// RUN: %same --specialized hot_mix -- %t late
// clang-format on
#include "until.h"

#include <link.h>

static int move_text(struct dl_phdr_info *program, size_t unused, void *fd)
{
    const Elf64_Phdr *text = program->dlpi_phdr;
    while (text->p_type != PT_LOAD || !(text->p_flags & PF_X))
        text++;
    char *start = (char *)((program->dlpi_addr + text->p_vaddr) & -4096);
    size_t size = (text->p_vaddr % 4096 + text->p_memsz + 4095) & -4096;
    int file = *(int *)fd;
    CHECK(file < 0 || ftruncate(file, size) == 0);
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED,
                      file, 0);
    madvise(copy, size, MADV_HUGEPAGE);
    memcpy(copy, start, size);
    CHECK(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
    CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
    return 1;
}

int main(int argc, char **argv)
{
    int fd = strcmp(argv[1], "file") ? -1 : memfd_create("huge", 0);
    if (!strcmp(argv[1], "late"))
        work_until("\"specialized\"");
    dl_iterate_phdr(move_text, &fd);
    remove_report();
    work_until(fd < 0 ? "\"specialized\"" : "hugetlbfs");
    show("x", work(1, 1000));
}
