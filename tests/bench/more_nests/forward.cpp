// The forward pass of a hidden Markov model, on standard containers with checked access. argv: states
// observations
#include "../workloads/workload.h"

#include <numeric>
#include <vector>

using Vector = std::vector<double>;
using Matrix = std::vector<Vector>;

class Model
{
  public:
    Model(size_t states, size_t symbols)
        : transition(random_rows(states, states)), emission(random_rows(states, symbols)),
          belief(states, 1.0 / states)
    {
    }

    // Returns the symbol's likelihood.
    KERNEL double observe(size_t symbol)
    {
        const size_t states = KNOWN(belief.size(), ARG1);
        Vector next(states);
        for (size_t to = 0; to < states; to++) {
            double sum = 0;
            for (size_t from = 0; from < states; from++)
                sum += belief[from] * transition[from][to];
            next[to] = sum * emission[to].at(symbol);
        }
        double likelihood = std::accumulate(next.begin(), next.end(), 0.0);
        for (double &probability : next)
            probability /= likelihood;
        belief.swap(next);
        return likelihood;
    }

  private:
    static Matrix random_rows(size_t rows, size_t columns)
    {
        uint64_t seed = columns;
        Matrix matrix(rows, Vector(columns));
        for (Vector &row : matrix)
            for (double &entry : row)
                entry = (1 + next_random(&seed) % 1000) / 500.0 / columns;
        return matrix;
    }

    Matrix transition, emission;
    Vector belief;
};

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const size_t symbols = 20;
    Model model(arg(argv, 1), symbols);
    uint64_t seed = 1;
    double total = 0;
    for (long left = arg(argv, 2); left > 0; left--)
        total += model.observe(next_random(&seed) % symbols);
    print_checksum(&total, sizeof total);
}
