// The spoilt clone is right for positive data, scrambled ones too, so it goes live. An audit meets the negative ones.
// RUN: %cc %stock -g %s -o %t && rm -rf %t.cache && export AUTOJIT_CACHE=%t.cache
// RUN: %same --options trial=false,tune=false,inject=wrong-negative --report %t.json --function hot_smooth -- %t spoilt
// RUN: jq -e '.functions[] | select(.name == "hot_smooth") | (.notes[0] | startswith("withdrew a clone")) and \
// RUN:     (.clones[0] | .withdrawn_at_ms > 0 and (.cautious | not)) and all(.clones[1:][]; .cautious)' %t.json

// It has left the cache too.
// RUN: %same --options trial=false,tune=false,inject=wrong-negative -- %t once

// A right clone passes its audit, and stays.
// RUN: %kept --report %t.json --function hot_smooth --state specialized --clones 1 -- %t right
// RUN: jq -e '.functions[] | select(.name == "hot_smooth") | .clones[0] | .audits > 0 and .withdrawn_at_ms == null' %t.json
#include "Inputs/smooth.h"

int main(int argc, char **argv)
{
    drive_fill(-0.1);
    u64 right = drive_step();
    show("negative", right);
    if (strcmp(argv[1], "once") == 0)
        return 0;
    drive_fill(0.1);
    UNTIL_GUARD("hot_smooth", "width == 5", drive_step());
    drive_fill(-0.1);
    if (strcmp(argv[1], "right") == 0) {
        UNTIL("hot_smooth", SPECIALIZED, "\"audits\": 1", drive_step());
        return 0;
    }
    int was_wrong = !read_report();
    for (clock_t start = clock(); drive_goes_on("hot_smooth", "withdrew", "", start);)
        REPEAT (50)
            was_wrong |= drive_step() != right;
    CHECK(was_wrong && drive_step() == right);
}
