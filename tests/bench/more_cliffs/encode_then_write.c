/* One call encodes a whole stream as digits, and ends each block with write() and a look at the clock.
   argv: radix digits blocks */
#include "../workloads/workload.h"
#include <fcntl.h>
#include <sys/times.h>
#include <unistd.h>

enum { WORDS = 4096, MOST_DIGITS = 32 };

struct encoder {
    unsigned radix, digits;
    int file;
    uint32_t words[WORDS];
    unsigned char text[WORDS * MOST_DIGITS];
    clock_t last_written;
};

KERNEL int encode(struct encoder *e, long blocks)
{
    const unsigned radix = KNOWN(e->radix, ARG1), digits = KNOWN(e->digits, ARG2);
    for (long block = 0; block < blocks; block++) {
        for (size_t w = 0; w < WORDS; w++) {
            uint32_t word = e->words[w] + block;
            for (unsigned d = 0; d < digits; d++, word /= radix)
                e->text[d * WORDS + w] = '!' + word % radix;
        }
        if (write(e->file, e->text, WORDS * digits) < 0)
            return 1;
        e->last_written = times(&(struct tms){0});
        e->words[block % WORDS] += e->text[block % (WORDS * digits)];
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 4 || arg(argv, 2) > MOST_DIGITS)
        return 2;
    static struct encoder e;
    e.radix = arg(argv, 1), e.digits = arg(argv, 2), e.file = open("/dev/null", O_WRONLY);
    uint64_t seed = 1;
    for (int w = 0; w < WORDS; w++)
        e.words[w] = next_random(&seed);
    if (encode(&e, arg(argv, 3)))
        return 1;
    print_checksum(e.text, sizeof e.text);
}
