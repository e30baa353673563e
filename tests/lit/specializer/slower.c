// A clone that loses its trial is withdrawn, and the report has the measured gain.
// RUN: %cc %stock %s -o %t
// RUN: %same --options inject=slow --report %t.json --function hot_mix --state reverted --reason NOT_FASTER -- %t
// RUN: FileCheck %s < %t.json
// CHECK: "gain": 0.
#include "Inputs/drive.h"

int main(void)
{
    UNTIL("hot_mix", "\"reverted\"", "", work(1, 1000));
}
