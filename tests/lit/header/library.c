// A fat shared library marks its own exported function; or the program marks it, or a config file does.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %cc %packed -I%root/include -DLIBRARY -DMARK -fPIC -shared -s %s -o libsum.so
// RUN: %cc -O2 -I%root/include %s ./libsum.so -o main
// RUN: %same --function sum --guard 'arg2 == 6' -- ./main
// RUN: %cc %stock -I%root/include -DLIBRARY -fPIC -shared %s -o libsum.so
// RUN: %cc %stock -I%root/include -DMARK %s ./libsum.so -o main
// RUN: %same --function sum --guard 'arg2 == 6' -- ./main
// RUN: %cc %stock -I%root/include %s ./libsum.so -o main
// RUN: printf '[functions]\nhot = sum on 2\n' >config
// RUN: env AUTOJIT_CONFIG=config %same --function sum --guard 'arg2 == 6' -- ./main
#include <autojit.h>
#include <stdio.h>

long sum(const int *values, int count);
#ifdef MARK
AUTOJIT_SPECIALIZE(sum, 2);
#endif

#ifdef LIBRARY
long sum(const int *values, int count)
{
    long total = 0;
    for (int i = 0; i < count; i++)
        total = total * 3 + values[i];
    return total;
}
#else
int main(void)
{
    int values[] = {1, 2, 3, 4, 5, 6};
    values[0] = (int)sum(values, 6);
    autojit_wait();
    printf("%ld\n", sum(values, 6));
}
#endif
