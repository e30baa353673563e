#include "case.h"

int main(void)
{
    show("x", work(1, WARM));
}
