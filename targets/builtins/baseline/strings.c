/* Plain loops, for calls in which one string is short and stable. Once guards have fixed its bytes, the loop
   over it unrolls into constants. No byte is read that a terminator may have made unreadable. */
#include "targets/builtins/builtin.h"

size_t builtin_strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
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
    return compare(left, right, false, 0);
}

int builtin_strncmp(const char *left, const char *right, size_t most)
{
    return compare(left, right, true, most);
}

char *builtin_strchr(const char *text, int wanted)
{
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
    size_t length = 0;
    while (is_among(text[length], set))
        length++;
    return length;
}

size_t builtin_strcspn(const char *text, const char *set)
{
    size_t length = 0;
    while (text[length] && !is_among(text[length], set))
        length++;
    return length;
}
