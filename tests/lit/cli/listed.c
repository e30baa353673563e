// `hot` names reach a library that is opened later, and one that can never match gets a line on stderr.
// RUN: rm -rf %t && mkdir %t && cd %t && export AUTOJIT_CONFIG=a.ini
// RUN: printf '[functions]\nhot = lukewarm\nhot = misspelt\n' > a.ini
// RUN: %cc %stock -DLIBRARY -shared -fPIC %s -o later.so && %cc %stock %s -o opens
// RUN: UNTIL='"guards"' %same --options only-listed=true --report r.json --specialized lukewarm -- ./opens
// RUN: %python -m json.tool --compact r.json | grep -F '"unmatched":[{"hot":"misspelt","line":3}]'

// RUN: %cc %stock -DLIBRARY -Drun=main %s -o closed && LD_PRELOAD=%lib ./closed 2>&1 | FileCheck %s
// CHECK-NOT: lukewarm
// CHECK: autojit: a.ini:3: 'misspelt' matches no function
#include "../cases/repeat.h"

#include <dlfcn.h>

#ifdef LIBRARY
static HOT u64 lukewarm(u64 x, unsigned rounds)
{
    return mix(x, rounds);
}

static u64 one_round(void)
{
    return lukewarm(work(1, 100000), ROUNDS);
}

int run(void)
{
    repeat(one_round);
    return 0;
}
#else
int main(void)
{
    return ((int (*)(void))dlsym(dlopen("./later.so", RTLD_NOW), "run"))();
}
#endif
