// Four virtual calls for each sample, behind a lock. A callback for rare overloads has variable arguments and
// so cannot be inlined. argv: shift blocks
#include "../workloads/workload.h"

#include <algorithm>
#include <cstdarg>
#include <mutex>

enum { BLOCK = 2048 };

struct Effect {
    virtual int apply(int sample) const = 0;
};

struct Offset final : Effect {
    int by = 12;
    int apply(int sample) const override
    {
        return sample - by;
    }
};

struct Gain final : Effect {
    int factor = 11, shift = 0;
    int apply(int sample) const override
    {
        return sample * factor >> shift;
    }
};

struct Limiter final : Effect {
    int ceiling = 30000;
    int apply(int sample) const override
    {
        return std::clamp(sample, -ceiling, ceiling);
    }
};

struct Crusher final : Effect {
    int mask = ~3;
    int apply(int sample) const override
    {
        return sample & mask;
    }
};

struct Chain {
    std::mutex lock;
    const Effect *offset, *gain, *limiter, *crusher;
    void (*warn)(const char *, ...);
};

#define STAGE(member, Type) KNOWN(chain.member, static_cast<const Type *>(chain.member))

KERNEL void process(Chain &chain, const short *in, short *out, int count)
{
    std::lock_guard<std::mutex> held(chain.lock);
    int clipped = 0;
    for (int i = 0; i < count; i++) {
        int loud = STAGE(gain, Gain)->apply(STAGE(offset, Offset)->apply(in[i]));
        int limited = STAGE(limiter, Limiter)->apply(loud);
        clipped += limited != loud;
        out[i] = STAGE(crusher, Crusher)->apply(limited);
    }
    if (clipped > count / 2)
        chain.warn("%d samples clipped\n", clipped);
}

static void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    static short in[BLOCK], out[BLOCK];
    Gain *gain = new Gain;
    gain->shift = arg(argv, 1);
    Chain chain{{}, new Offset, gain, new Limiter, new Crusher, warn};
    uint64_t seed = 1;
    for (short &sample : in)
        sample = next_random(&seed);
    for (long block = arg(argv, 2); block > 0; block--) {
        process(chain, in, out, BLOCK);
        in[block % BLOCK] = out[block * 7 % BLOCK] / 2 + block % 1000;
    }
    print_checksum(out, sizeof out);
}
