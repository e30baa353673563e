/* Between a generated program and its driver. The program repeats one round of work, always from the same
 * state. Early rounds go on until its clones are live; late ones may have other data. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct state {
    const volatile void *at;
    size_t size;
};

#define STATE(variable) {&(variable), sizeof(variable)}

/* The program defines these. */
extern const struct state states[]; /* every variable that a round may change; ends with {0} */
void set_up(void);
void run_rounds(void);

/* The driver defines these. It has no IR, so no clone can spoil the check. */
void observe(uint64_t value);
void observe_bytes(const void *bytes, size_t size); /* a multiple of eight */
void checkpoint(const char *name, int call);        /* checks what was observed since the last one */
void restore(void);
int is_late(void);
int next_round(void); /* makes a checkpoint, restores, and says whether to go on */

#ifdef __cplusplus
}
#endif
