// Every captured call has only zeros, for which the spoilt clone is right. Scrambled data show that it is wrong.
// RUN: %cc %stock -g %s -o %t
// RUN: %same --options trial=false,tune=false,inject=wrong-nonzero --report %t.json --function hot_smooth --clones 1 -- %t
// RUN: FileCheck %s < %t.json
// CHECK: discarded a default clone that differed in rehearsal ({{.*}}, on scrambled data)
// CHECK: "cautious": true

// A right clone passes them, and the program's own data stay as they were.
// RUN: %kept --report %t.json --function hot_smooth --clones 1 -- %t
// RUN: jq -e '.functions[] | select(.name == "hot_smooth") | .notes == [] and (.clones[0].cautious | not)' %t.json
#include "Inputs/smooth.h"

int main(void)
{
    UNTIL_GUARD("hot_smooth", "width == 5", drive_step());
    drive_fill(0.1);
    show("late", drive_step());
}
