void add_halves(float *total, const int *values, int count)
{
    *total = 0;
    for (int i = 0; i < count; i++)
        *total += values[i] * 0.5f;
}

int rounded(const float *total)
{
    return (int)*total;
}
