/* GPU code that goes into the module of each clone, for its rehearsal. It is compiled to bitcode. */
#include "common/protocol/kernels.h"

#define KERNEL __attribute__((nvptx_kernel))

// NOLINTBEGIN(misc-use-internal-linkage)
extern __attribute__((address_space(4))) const struct clone_setting autojit_setting;
extern __attribute__((address_space(1))) volatile struct clone_findings autojit_findings;

static uint64_t mix(uint64_t value)
{
    value *= HASH_MULTIPLIER;
    value = (value ^ value >> 32) * HASH_MULTIPLIER;
    return value ^ value >> 29;
}

static uint64_t thread_index(void)
{
    return (uint64_t)__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +
           __nvvm_read_ptx_sreg_tid_x();
}

static uint64_t thread_count(void)
{
    return (uint64_t)__nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x();
}

/* A sum, so that the order of the threads does not matter. */
KERNEL void autojit_hash(const uint64_t *start, const uint64_t *end)
{
    uint64_t sum = 0;
    for (uint64_t i = thread_index(); start + i < end; i += thread_count())
        sum += mix(start[i] + mix(i));
    __nvvm_atom_add_gen_ll((long long *)&autojit_findings.hash, (long long)sum);
}

/* Each word is a float between 1/8 and 2 of either sign, and so a pair is a double of a modest size. */
KERNEL void autojit_scramble(uint64_t start, uint64_t end)
{
    uint32_t *words = (uint32_t *)align_up(start, sizeof *words);
    for (uint64_t i = thread_index(); (uint64_t)(words + i + 1) <= end; i += thread_count())
        words[i] = (mix((uint64_t)(words + i)) & 0x81ffffff) | 0x3e000000;
}

/* The buffer that an address lies in or just past; or else an empty one. */
static struct range buffer_of(uint64_t address)
{
    uint64_t index = 0;
    while (index < autojit_setting.buffer_count &&
           (address < autojit_setting.buffers[index].start || address > autojit_setting.buffers[index].end))
        index++;
    return autojit_setting.buffers[index];
}

/* These stay calls, so that LLVM can make each once for all the accesses through one pointer. */
__attribute__((const, noinline)) uint64_t autojit_buffer_start(uint64_t address)
{
    return buffer_of(address).start;
}

__attribute__((const, noinline)) uint64_t autojit_buffer_end(uint64_t address)
{
    return buffer_of(address).end;
}

__attribute__((always_inline)) bool autojit_is_in_buffer(uint64_t origin, uint64_t address, uint64_t size)
{
    uint64_t start = autojit_buffer_start(origin), end = autojit_buffer_end(origin);
    return (address >= start) & (address <= end) & (size <= end - address);
}

/* `clock` is the thread's own: how many iterations it has run, and when it first looked at the time. */
__attribute__((always_inline)) bool autojit_may_go_on(uint64_t clock[2])
{
    enum { ITERATIONS_UNCHECKED = 4096 };
    if (clock[0]++ % ITERATIONS_UNCHECKED)
        return true;
    uint64_t now = __nvvm_read_ptx_sreg_globaltimer();
    clock[1] = clock[1] ? clock[1] : now;
    return !autojit_findings.has_strayed && now - clock[1] <= autojit_setting.patience_ns;
}

__attribute__((always_inline)) void autojit_stray(void)
{
    autojit_findings.has_strayed = true;
}
// NOLINTEND(misc-use-internal-linkage)
