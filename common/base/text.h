/* Text that users wrote, on its way into a message. */
#pragma once

/* The one of `words` ("a|b|c") that is the fewest edits away, whatever the letter case. The caller frees it.
 */
char *nearest_word(const char *word, const char *words);

/* "unknown WHAT 'WORD'; did you mean 'NEAREST'?". The caller frees it. */
char *unknown_word(const char *what, const char *word, const char *words);

/* Its index among `words`, whatever the letter case, or -1. */
int word_index(const char *word, const char *words);

/* A copy that cannot break a line or steer a terminal: control characters become \xNN. */
char *printable(const char *text);

/* Drops the white space and one pair of quotes around `text`, in place. */
char *unwrap(char *text);

/* One printable line on stderr, after "autojit: ". */
void complain(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
