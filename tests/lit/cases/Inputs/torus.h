// A loop that LLVM 22 vectorizes wrongly once `side` is the constant 64, and its data, which are never blank.
enum { SIDE = 64 };

static unsigned torus[SIDE * SIDE], shifted[2 * SIDE * SIDE];

static inline __attribute__((always_inline)) void shift(unsigned *restrict out, const unsigned *restrict in,
                                                        unsigned side)
{
    for (unsigned y = 0; y < side; y++)
        for (unsigned x = 0; x < side; x++)
            out[(y + 10) % side * side + (x + 10) % side] = in[y * side + (x + side - 1) % side];
}

static __attribute__((constructor)) void fill_torus(void)
{
    REPEAT (SIDE *SIDE)
        torus[i] = i + 1;
}
