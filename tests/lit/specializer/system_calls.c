// A rehearsal goes on past read and write, so the loop between them is checked, and may be vectorized.
// RUN: %cc %stock -g %s -o %t
// RUN: %kept --report %t.json --function hot_filter --guard 'taps == 5' -- %t
// RUN: jq -e '.functions[] | select(.name == "hot_filter") | .clones[0] \
// RUN:     | .rehearsals > 0 and (.cautious | not) and any(.loops[]; .transformed)' %t.json

// What it stores leaves only through write, and a wrong clone is caught by that.
// RUN: %same --options trial=false,tune=false,inject=wrong-bold --report %t.json --function hot_filter -- %t
// RUN: FileCheck %s < %t.json
// CHECK: differed in rehearsal (in its system calls)
#include "Inputs/drive.h"
#include <sys/mman.h>

enum { BLOCK = 4096, BLOCKS = 4, MOST_TAPS = 16 };

HOT void hot_filter(int in, int out, int taps)
{
    unsigned char raw[BLOCK + MOST_TAPS] = {0}, smooth[BLOCK];
    REPEAT (BLOCKS) {
        if (read(in, raw, BLOCK) != BLOCK)
            return;
        for (int at = 0; at < BLOCK; at++) {
            unsigned sum = 0;
            for (int tap = 0; tap < taps; tap++)
                sum += raw[at + tap];
            smooth[at] = sum / taps;
        }
        if (write(out, smooth, BLOCK) != BLOCK)
            return;
    }
}

// A probe or a rehearsal that had an effect would move the files' offsets.
static u64 drive_file(int in, int out)
{
    static u64 words[BLOCKS * BLOCK / sizeof(u64)];
    hot_filter(in, out, OPAQUE(5));
    CHECK(lseek(in, -(long)sizeof words, SEEK_CUR) == 0 && lseek(out, -(long)sizeof words, SEEK_CUR) == 0);
    CHECK(pread(out, words, sizeof words, 0) == sizeof words);
    u64 sum = 0;
    REPEAT (sizeof words / sizeof *words)
        sum += words[i];
    return sum;
}

int main(void)
{
    int in = memfd_create("in", 0), out = memfd_create("out", 0);
    u64 state = 1;
    REPEAT (BLOCKS *BLOCK / 4)
        CHECK(pwrite(in, &(u64){next_random(&state)}, 4, 4 * i) == 4);
    UNTIL_GUARD("hot_filter", "taps == 5", drive_file(in, out));
}
