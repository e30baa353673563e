// A comparator that throws leaves the array as glibc leaves it.
// RUN: %cxx %stock %s -o %t
// RUN: %same --specialized hot_sort --inlined qsort --inlined picky -- %t
#include "../cases/repeat.h"

static int picky(const void *a, const void *b)
{
    int difference = *static_cast<const int *>(a) - *static_cast<const int *>(b);
    if (!difference)
        throw *static_cast<const int *>(a);
    return difference;
}

HOT int hot_sort(int *numbers, size_t count)
{
    try {
        qsort(numbers, count, sizeof *numbers, picky);
        return -1;
    } catch (int twin) {
        return twin;
    }
}

static u64 sort_many()
{
    int numbers[200];
    u64 seed = 1, hash = 0;
    REPEAT (200) {
        for (int &number : numbers)
            number = next_random(&seed) >> 16;
        hash += hot_sort(numbers, OPAQUE(200));
        for (int number : numbers)
            hash = hash * 31 + number;
    }
    return hash;
}

int main()
{
    repeat(sort_many);
}
