/* What every program of files.py shares between its three files. */
#pragma once

/* The caller marks at most one iteration of a call. */
enum { FAILS = 1, CHANGES, HANDS_OVER };

/* Who holds the baton. */
enum { KERNEL, PARTNER, NOBODY };

extern W shared;

C_LINKAGE W get_level(void);
C_LINKAGE void set_level(W value);
C_LINKAGE unsigned get_divisor(void);
C_LINKAGE void set_divisor(unsigned value);
C_LINKAGE W *my_tally(void);
C_LINKAGE W through(W (*callback)(W, int), W x, int mark);
C_LINKAGE void hand_over(int *baton);

#ifdef __cplusplus
struct Guard {
    T *at;
    W value;
    ~Guard()
    {
        *at = tame(damp(*at) + value);
    }
};
#endif
