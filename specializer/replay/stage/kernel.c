/* Answers common system calls with a plausible result and no effect. The original and the clone only have to
   see the same world, and to read and write the same. Other calls may differ, as where the original meets a
   harness that the clone has inlined past. */
#include "specializer/replay/stage/stage.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>

/* An invented file never ends, so a loop that reads all of it must be stopped. */
enum { MOST_CALLS = 200, MOST_BYTES = 8 << 20, TICK_NS = 10 * US };

static struct replies *const replies = &STORE->replies;
static uint64_t calls, bytes_moved;

void kernel_reset(void)
{
    replies->effects = calls = bytes_moved = 0;
}

static void note(uint64_t word)
{
    replies->effects = (replies->effects ^ word) * HASH_MULTIPLIER + 1;
}

/* Input is lines of numbers, which serve as raw bytes too. */
static long transfer(long number, uint64_t address, uint64_t size)
{
    uint8_t *bytes = pointer_to(address);
    bool gives = number == SYS_read || number == SYS_readv || number == SYS_pread64 || number == SYS_preadv ||
                 number == SYS_recvfrom || number == SYS_getrandom;
    if (size > MOST_BYTES || bytes_moved > MOST_BYTES)
        run_end(RUN_SYSTEM_CALL, number);
    note(number);
    note(size);
    for (uint64_t i = 0; i < size; i++, bytes_moved++) {
        uint64_t digit = (bytes_moved * bytes_moved * HASH_MULTIPLIER >> 32) % 10;
        if (gives)
            bytes[i] = bytes_moved % 64 == 63 ? '\n' : bytes_moved % 4 == 3 ? ' ' : '0' + digit;
        else
            note(bytes[i]);
    }
    return (long)size;
}

static long transfer_parts(long number, const struct iovec *parts, uint64_t count)
{
    long total = 0;
    for (uint64_t i = 0; i < count; i++)
        total += transfer(number, (uint64_t)parts[i].iov_base, parts[i].iov_len);
    return total;
}

static long clear(uint64_t address, size_t size)
{
    fill_bytes(pointer_to(address), 0, address ? size : 0);
    return 0;
}

static long describe_file(struct stat *status)
{
    clear((uint64_t)status, sizeof *status);
    status->st_mode = S_IFREG;
    status->st_blksize = PAGE;
    return 0;
}

long kernel_answer(long number, const uint64_t arguments[6])
{
    /* Lanes ask this on their own. */
    if (number == SYS_madvise && arguments[2] == MADV_POPULATE_READ)
        return 0;
    if (++calls > MOST_CALLS)
        run_end(RUN_SYSTEM_CALL, number);
    switch (number) {
    case SYS_read:
    case SYS_pread64:
    case SYS_recvfrom:
    case SYS_write:
    case SYS_pwrite64:
    case SYS_sendto:
        note((uint32_t)arguments[0]);
        return transfer(number, arguments[1], arguments[2]);
    case SYS_readv:
    case SYS_preadv:
    case SYS_writev:
    case SYS_pwritev:
        note((uint32_t)arguments[0]);
        return transfer_parts(number, pointer_to(arguments[1]), (uint32_t)arguments[2]);
    case SYS_getrandom:
        return transfer(number, arguments[0], arguments[1]);
    case SYS_lseek:
        note(arguments[1]);
        return (long)MIN(arguments[1], INT64_MAX);
    case SYS_fstat:
        return describe_file(pointer_to(arguments[1]));
    case SYS_newfstatat:
        return describe_file(pointer_to(arguments[2]));
    case SYS_clock_gettime:
        *(struct timespec *)pointer_to(arguments[1]) = (struct timespec){1, (long)(calls * TICK_NS)};
        return 0;
    case SYS_gettimeofday:
        return clear(arguments[0], sizeof(struct timeval));
    case SYS_getrusage:
        return clear(arguments[1], sizeof(struct rusage));
    case SYS_rt_sigprocmask:
        return clear(arguments[2], sizeof(uint64_t));
    case SYS_time:
        return clear(arguments[0], sizeof(time_t));
    case SYS_getpid:
    case SYS_getppid:
    case SYS_gettid:
        return 1;
    case SYS_ioctl:
        return -ENOTTY;
    case SYS_futex: /* a wait would need another thread */
        if ((arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAKE)
            break;
        return 0;
    case SYS_sched_yield:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_fadvise64:
    case SYS_madvise:
    case SYS_close:
        return 0;
    default:
        break;
    }
    run_end(RUN_SYSTEM_CALL, number);
}
