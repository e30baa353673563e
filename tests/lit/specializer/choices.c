// Functions that choose among loops, or within one. Late calls take the ways that no early one did.
// RUN: %cc %packed -g %s -o %t
// RUN: %kept --function hot_by_order --guard 'order == 1' --guard 'order == 3' -- %t order

// The way is picked once for all channels. No branch is left within the walk, so it is packed into vectors.
// RUN: rm -rf %t.dump && %same --options trial=false,tune=false,dump=%t.dump --function hot_channels -- %t channels
// RUN: grep -q 'store <[248] x i32>' %t.dump/hot_channels*.ll

// No guard at the entry can know the mode, so one case has to serve both.
// RUN: %kept --report %t.json --function hot_late_mode --guard 'divisor == 7' --no-guard mode -- %t mode
// RUN: jq -e '.functions[] | select(.name == "hot_late_mode") | .clones[0].dispatch == 1' %t.json
#include "Inputs/drive.h"

enum { COUNT = 1000 };
static unsigned from[COUNT + 4], to[COUNT];

HOT u64 hot_by_order(unsigned *restrict out, const unsigned *restrict in, int count, int order)
{
    if (order == 1)
        for (int i = 0; i < count; i++)
            out[i] = in[i] - 3 * in[i + 1];
    else if (order == 2)
        for (int i = 0; i < count; i++)
            out[i] = in[i] * in[i + 2] + 1;
    else if (order == 3)
        for (int i = 0; i < count; i++)
            out[i] = (in[i] ^ in[i + 3]) * 5;
    return out[count - 1];
}

HOT u64 hot_channels(unsigned *restrict out, const unsigned *restrict in, int channels, u64 place)
{
    int x = place >> 20 & 15, y = place >> 30 & 15, z = place >> 40 & 15;
#pragma nounroll
    for (int i = 0; i < channels; i++) {
        unsigned slope;
        if (x > y)
            slope = (in[i + x] - in[i + 16]) * y;
        else if (x > z)
            slope = (in[i + 32] + in[i + y]) * x;
        else if (y > z + 12)
            slope = in[i + z] * in[i + 48];
        else
            slope = in[i + 64] >> z;
        out[i] = (slope * 77 + in[i]) * 3 >> 2;
    }
    return place * 0x9e3779b97f4a7c15 + 1;
}

static int mode;
static void (*volatile const unknown)(void) = tzset;

HOT u64 hot_late_mode(u64 divisor)
{
    u64 x = 1;
    unknown();
    REPEAT (2000)
        for (int step = 0; step < mode; step++)
            x = stir(x, divisor);
    return x;
}

static NOINLINE u64 drive_channels(int channels, u64 place)
{
    u64 sum = 0;
    REPEAT (200) {
        place = hot_channels(to, from, channels, place);
        sum += to[i % channels];
    }
    return sum;
}

static NOINLINE u64 drive_mode(int wanted)
{
    mode = wanted;
    return hot_late_mode(OPAQUE(7));
}

int main(int argc, char **argv)
{
    REPEAT (COUNT + 4)
        from[i] = stir(i, 11) >> 20;
    if (argc > 1 && strcmp(argv[1], "order") == 0)
        UNTIL_GUARD("hot_by_order", "order == 3",
                    hot_by_order(to, from, OPAQUE(COUNT), OPAQUE(1)) +
                        hot_by_order(to, from, OPAQUE(COUNT), OPAQUE(3)));
    else if (argc > 1 && strcmp(argv[1], "channels") == 0)
        UNTIL_GUARD("hot_channels", "channels == 4", drive_channels(OPAQUE(4), OPAQUE(1)));
    else
        UNTIL_GUARD("hot_late_mode", "divisor == 7", drive_mode(OPAQUE(2)) + drive_mode(OPAQUE(3)));
    for (int late = 1; late < 6; late++)
        show("late",
             hot_by_order(to, from, COUNT - late, late) + drive_channels(late, late) + drive_mode(late));
}
