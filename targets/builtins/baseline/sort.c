/* glibc's merge sort, without recursion. A run of n elements splits into n / 2 and the rest, so the run that
   `depth` turns lead to has (count + path) >> depth elements, where bit i of `path` says that turn i went
   right. Elements over 32 bytes stay where they are while pointers to them are sorted. */
#include "targets/builtins/builtin.h"

#include <errno.h>

enum {
    LARGEST_DIRECT = 32,
    MOST_BYTES = 256 << 20, /* glibc changes its algorithm at a quarter of the machine's memory */
    SHORT_RUN = 16,
};

struct sorter {
    size_t count, width; /* of slots: elements, or pointers to them */
    bool indirect, has_argument;
    void *argument;
};

struct merge {
    const char *left, *middle, *right, *end;
    char *out;
};

SHARED bool is_after(struct sorter sorter, const char *left, const char *right)
{
    if (sorter.indirect) {
        __builtin_memcpy((void *)&left, left, sizeof(void *));
        __builtin_memcpy((void *)&right, right, sizeof(void *));
    }
    return (sorter.has_argument ? known_compare_r(left, right, sorter.argument)
                                : known_compare(left, right)) > 0;
}

SHARED struct merge start_merge(struct sorter sorter, const char *run, size_t length, char *out)
{
    const char *middle = run + length / 2 * sorter.width;
    return (struct merge){run, middle, middle, run + length * sorter.width, out};
}

SHARED bool has_both(struct merge merge)
{
    return merge.left != merge.middle && merge.right != merge.end;
}

/* The hint keeps the code generator from turning a conditional move back into a branch. */
SHARED const char *pick(bool condition, const char *if_true, const char *if_false)
{
    return __builtin_unpredictable(condition) ? if_true : if_false;
}

SHARED void take(struct sorter sorter, struct merge *merge, bool right)
{
    const char *slot = pick(right, merge->right, merge->left);
    __builtin_memcpy(merge->out, slot, sorter.width);
    merge->out += sorter.width;
    /* A choice between two constant steps is quickest, but becomes a branch unless it is a shift. */
    bool shifts = !(sorter.width & (sorter.width - 1));
    merge->right =
        shifts ? merge->right + right * sorter.width : pick(right, slot + sorter.width, merge->right);
    merge->left =
        shifts ? merge->left + !right * sorter.width : pick(right, merge->left, slot + sorter.width);
}

SHARED void step(struct sorter sorter, struct merge *merge)
{
    take(sorter, merge, is_after(sorter, merge->left, merge->right));
}

SHARED void finish_merge(struct sorter sorter, struct merge merge)
{
    while (has_both(merge))
        step(sorter, &merge);
    const char *rest = pick(merge.left == merge.middle, merge.right, merge.left);
    __builtin_memcpy(merge.out, rest, (merge.middle - merge.left) + (merge.end - merge.right));
}

/* The depth at which no run has more than two elements. */
SHARED unsigned leaf_depth(struct sorter sorter)
{
    return 63 - __builtin_clzll(sorter.count - 1);
}

/* Makes glibc's comparisons in its order, on the same addresses, with the array as glibc has it each time. */
SHARED void sort_in_order(struct sorter sorter, char *slots, char *spare)
{
    size_t path = 0;
    for (char *end = slots;;) {
        unsigned depth = leaf_depth(sorter);
        size_t length = (sorter.count + path) >> depth;
        end += length * sorter.width;
        if (length == 2) {
            char *first = end - 2 * sorter.width, *second = end - sorter.width;
            bool after = is_after(sorter, first, second);
            __builtin_memcpy(spare, pick(after, first, second), sorter.width);
            __builtin_memmove(first, pick(after, second, first), sorter.width);
            __builtin_memcpy(second, spare, sorter.width);
        }
        while (depth && path >> (depth - 1)) {
            path ^= (size_t)1 << --depth;
            length = (sorter.count + path) >> depth;
            char *run = end - length * sorter.width;
            finish_merge(sorter, start_merge(sorter, run, length, spare));
            __builtin_memcpy(run, spare, length * sorter.width);
        }
        if (!depth)
            return;
        path |= (size_t)1 << (depth - 1);
    }
}

/* The runs of one depth, from left to right. */
struct level {
    const char *from;
    char *to;
    size_t index, path;
    unsigned depth;
};

SHARED struct merge next_merge(struct sorter sorter, struct level *level)
{
    size_t length = (sorter.count + level->path) >> level->depth, runs = (size_t)1 << level->depth;
    struct merge merge = start_merge(sorter, level->from, length, level->to);
    level->from += length * sorter.width;
    level->to += length * sorter.width;
    /* `path` is `index` with its bits reversed. */
    level->path ^= runs - (runs >> (__builtin_ctzll(++level->index) + 1));
    return merge;
}

/* One element or two; `out` may be the run itself. */
SHARED void sort_leaf(struct sorter sorter, struct merge merge)
{
    char first[LARGEST_DIRECT], second[LARGEST_DIRECT];
    bool after = is_after(sorter, merge.left, merge.right);
    __builtin_memcpy(first, pick(after, merge.right, merge.left), sorter.width);
    __builtin_memcpy(second, pick(after, merge.left, merge.right), sorter.width);
    __builtin_memcpy(merge.out, first, sorter.width);
    __builtin_memcpy(merge.out + (merge.right - merge.left), second, sorter.width);
}

/* No branch depends on the data, so the processor overlaps one merge with the next. Comparisons made after
   one side has run out are ignored. */
SHARED void merge_blindly(struct sorter sorter, struct merge merge)
{
    char *half = merge.out + (merge.middle - merge.left);
    char *last = merge.out + (merge.end - merge.left) - sorter.width;
    do
        step(sorter, &merge);
    while (merge.out != half);
    while (merge.out != last) {
        bool has_right = merge.right != merge.end;
        bool after = is_after(sorter, merge.left, pick(has_right, merge.right, merge.left));
        take(sorter, &merge, (merge.left == merge.middle) | (has_right & after));
    }
    take(sorter, &merge, merge.left == merge.middle);
}

/* Each step waits for the one before it, so two independent merges take turns. */
SHARED void merge_abreast(struct sorter sorter, struct level *level)
{
    struct merge one = next_merge(sorter, level), other = {0};
    if (level->depth)
        other = next_merge(sorter, level);
    while (has_both(one) && has_both(other)) {
        step(sorter, &one);
        step(sorter, &other);
    }
    finish_merge(sorter, one);
    if (level->depth)
        finish_merge(sorter, other);
}

/* The same merges, each from the front, so that even an inconsistent order ends the same; but a whole level
   at a time, back and forth between the two arrays. */
SHARED void sort_by_levels(struct sorter sorter, char *slots, char *spare)
{
    unsigned depth = leaf_depth(sorter);
    struct level level = {slots, depth % 2 ? spare : slots, 0, 0, depth};
    do
        sort_leaf(sorter, next_merge(sorter, &level));
    while (!(level.index >> depth));
    while (depth--) {
        level = (struct level){depth % 2 ? slots : spare, depth % 2 ? spare : slots, 0, 0, depth};
        do
            if (sorter.count >> depth <= SHORT_RUN)
                merge_blindly(sorter, next_merge(sorter, &level));
            else
                merge_abreast(sorter, &level);
        while (!(level.index >> depth));
    }
}

/* Moves each element to where its pointer is, a cycle at a time. */
SHARED void permute(char *base, size_t count, size_t size, char **sources, char *spare)
{
    for (size_t i = 0; i < count; i++) {
        char *start = base + i * size, *hole = start;
        if (sources[i] == start)
            continue;
        __builtin_memcpy(spare, start, size);
        for (size_t at = i;; at = (size_t)(hole - base) / size) {
            char *source = sources[at];
            sources[at] = hole;
            __builtin_memcpy(hole, source == start ? spare : source, size);
            if (source == start)
                break;
            hole = source;
        }
    }
}

/* False where glibc may not merge. It asks malloc for the same block, so that later blocks do not move. */
SHARED bool sort(char *base, size_t count, size_t size, bool has_argument, void *argument)
{
    bool indirect = size > LARGEST_DIRECT;
    struct sorter sorter = {count, indirect ? sizeof(char *) : size, indirect, has_argument, argument};
    size_t bytes = indirect ? 2 * count * sizeof(char *) + size : count * size;
    if (count < 2 || !size || bytes > MOST_BYTES)
        return false;
    bool small = bytes <= known_stack_bytes;
    _Alignas(16) char stack[small ? bytes : 1];
    char *spare = stack;
    if (!small) {
        int error = errno;
        spare = malloc(bytes);
        errno = error;
        if (!spare)
            return false;
    }
    char **pointers = (char **)spare + (indirect ? count : 0), *slots = indirect ? (char *)pointers : base;
    for (size_t i = 0; indirect && i < count; i++)
        pointers[i] = base + i * size;
    if (known_reach && known_reach <= size)
        sort_by_levels(sorter, slots, spare);
    else
        sort_in_order(sorter, slots, spare);
    if (indirect)
        permute(base, count, size, pointers, (char *)(pointers + count));
    if (!small)
        free(spare);
    return true;
}

void builtin_qsort(void *base, size_t count, size_t size, __compar_fn_t compare)
{
    if (compare != known_compare || !sort(base, count, size, false, NULL))
        qsort(base, count, size, compare);
}

void builtin_qsort_r(void *base, size_t count, size_t size, __compar_d_fn_t compare, void *argument)
{
    if (compare != known_compare_r || !sort(base, count, size, true, argument))
        qsort_r(base, count, size, compare, argument);
}

void *builtin_bsearch(const void *key, const void *base, size_t count, size_t size, __compar_fn_t compare)
{
    if (compare != known_compare)
        return bsearch(key, base, count, size, compare);
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = (low + high) / 2;
        char *element = (char *)base + middle * size;
        int order = known_compare(key, element);
        if (!order)
            return element;
        if (__builtin_unpredictable(order < 0))
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}
