/* Plain loops, for calls in which one string is short and stable. Once guards have fixed its bytes, the loop
   over it unrolls into constants. Any later call may bring a long string, so each loop gives up after a few
   bytes and leaves the rest to the library. No page is read that the library might not read. */
#include "targets/builtins/builtin.h"

enum { LONG_SPAN = 32 };

size_t builtin_strlen(const char *text)
{
    for (size_t length = 0; length < SHORT_STRING; length++)
        if (!text[length])
            return length;
    return strlen(text);
}

SHARED bool is_short(const char *text)
{
    for (size_t i = 0; i < SHORT_STRING; i++)
        if (!text[i])
            return true;
    return false;
}

/* The library may stop before the terminator, and a mapped file may end without one. */
SHARED bool is_surely_short(const char *text)
{
    return (uintptr_t)text % PAGE <= PAGE - SHORT_STRING && is_short(text);
}

/* glibc returns the difference of the bytes. Only the stable string bounds the loop. */
SHARED int compare(const char *left, const char *right, bool is_bounded, size_t most)
{
    const unsigned char *stable = (const unsigned char *)(known_stable_side ? right : left);
    const unsigned char *other = (const unsigned char *)(known_stable_side ? left : right);
    size_t i = 0;
    while ((!is_bounded || i < most) && stable[i] && other[i] == stable[i])
        i++;
    return is_bounded && i == most ? 0 : (unsigned char)left[i] - (unsigned char)right[i];
}

int builtin_strcmp(const char *left, const char *right)
{
    return is_surely_short(known_stable_side ? right : left) ? compare(left, right, false, 0)
                                                             : strcmp(left, right);
}

/* For strings of which nothing is known. Most that a program compares differ at once, or are short. */
int builtin_any_strcmp(const char *left, const char *right)
{
    enum { QUICK_BYTES = 4 };
#pragma clang loop unroll(full)
    for (size_t i = 0; i < QUICK_BYTES; i++) {
        int difference = (unsigned char)left[i] - (unsigned char)right[i];
        if (difference || (!i && left == right) || !left[i])
            return difference;
    }
    return strcmp(left, right);
}

int builtin_strncmp(const char *left, const char *right, size_t most)
{
    bool is_quick = most < SHORT_STRING || is_surely_short(known_stable_side ? right : left);
    return is_quick ? compare(left, right, true, most) : strncmp(left, right, most);
}

/* It reads on past a match, so that no branch depends on `wanted`. */
char *builtin_strchr(const char *text, int wanted)
{
    if (!is_surely_short(text))
        return strchr(text, wanted);
    const char *found = NULL;
    size_t i = 0;
    for (; text[i]; i++)
        found = !found && text[i] == (char)wanted ? text + i : found;
    return (char *)((char)wanted ? found : text + i);
}

SHARED bool is_among(char byte, const char *set)
{
    bool found = false;
    for (size_t i = 0; set[i]; i++)
        found |= set[i] == byte;
    return found;
}

size_t builtin_strspn(const char *text, const char *set)
{
    if (is_short(set))
        for (size_t length = 0; length < LONG_SPAN; length++)
            if (!is_among(text[length], set))
                return length;
    return strspn(text, set);
}

size_t builtin_strcspn(const char *text, const char *set)
{
    if (is_short(set))
        for (size_t length = 0; length < LONG_SPAN; length++)
            if (!text[length] || is_among(text[length], set))
                return length;
    return strcspn(text, set);
}

/* For a set of which nothing is known. The library takes long to start, and most sets have a byte or two. */
size_t builtin_any_strcspn(const char *text, const char *set)
{
    if (set[0] && (!set[1] || !set[2]))
#pragma clang loop unroll(disable)
        for (size_t length = 0; length < SHORT_STRING; length++)
            if (!text[length] || text[length] == set[0] || text[length] == set[1])
                return length;
    return strcspn(text, set);
}
