// A small dense layer over a batch: sizes are those of vectors, the activation is a virtual call.
// argv: inputs outputs batches
#include "../workloads/workload.h"
#include <memory>
#include <vector>

enum { BATCH = 512 };

struct Activation {
    virtual ~Activation() = default;
    virtual float apply(float x) const = 0;
};

struct Rectifier final : Activation {
    float apply(float x) const override
    {
        return x > 0 ? x : 0;
    }
};

struct Softsign final : Activation {
    float apply(float x) const override
    {
        return x / (1 + (x < 0 ? -x : x));
    }
};

struct Layer {
    std::vector<float> mean, bias, weights;
    std::unique_ptr<Activation> activation;

    KERNEL void forward(const float *in, float *DISJOINT out, size_t samples) const
    {
        const size_t inputs = KNOWN(mean.size(), ARG1), outputs = KNOWN(bias.size(), ARG2);
        for (size_t sample = 0; sample < samples; sample++)
            for (size_t o = 0; o < outputs; o++) {
                float sum = bias[o];
                for (size_t i = 0; i < inputs; i++)
                    sum += weights[i * outputs + o] * (in[sample * inputs + i] - mean[i]);
                out[sample * outputs + o] = KNOWN(*activation, Rectifier()).apply(sum);
            }
    }
};

static std::vector<float> random_vector(size_t count, uint64_t seed)
{
    std::unique_ptr<double, void (*)(void *)> values(random_doubles(count, seed), free);
    return {values.get(), values.get() + count};
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t inputs = arg(argv, 1), outputs = arg(argv, 2);
    Layer layer{random_vector(inputs, 1), random_vector(outputs, 2), random_vector(inputs * outputs, 3),
                nullptr};
    if (outputs > 1)
        layer.activation = std::make_unique<Rectifier>();
    else
        layer.activation = std::make_unique<Softsign>();
    std::vector<float> in = random_vector(BATCH * inputs, 4), out(BATCH * outputs);
    for (long batch = arg(argv, 3); batch > 0; batch--) {
        layer.forward(in.data(), out.data(), BATCH - batch % 64);
        in[batch % in.size()] = out[batch % out.size()] / 2;
    }
    print_checksum(out.data(), out.size() * sizeof out[0]);
}
