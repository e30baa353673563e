double product(double a, double b)
{
    return a * b;
}

__attribute__((target("fma"))) double fused(double a, double b, double c)
{
    return a * b + c;
}
