/* Conway's game on a torus, whose size is in a struct. argv: width height generations */
#include "../workloads/workload.h"

struct board {
    int width, height;
    uint8_t *cells;
};

KERNEL void live(const struct board *board, uint8_t *DISJOINT next)
{
    const int width = KNOWN(board->width, ARG1), height = KNOWN(board->height, ARG2);
    const uint8_t *cells = board->cells;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int alive = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    alive += cells[(y + dy + height) % height * width + (x + dx + width) % width];
            next[y * width + x] = alive == 3 || alive - cells[y * width + x] == 3;
        }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t size = arg(argv, 1) * arg(argv, 2);
    struct board board = {arg(argv, 1), arg(argv, 2), malloc(size)};
    uint8_t *next = malloc(size);
    uint64_t seed = 1;
    for (size_t i = 0; i < size; i++)
        board.cells[i] = next_random(&seed) & 1;
    for (long generation = arg(argv, 3); generation > 0; generation--) {
        live(&board, next);
        next[next_random(&seed) % size] ^= 1;
        uint8_t *old = board.cells;
        board.cells = next, next = old;
    }
    print_checksum(board.cells, size);
}
