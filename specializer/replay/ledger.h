/* A ledger keeps a call for each set of values that reaches a marked function's original, from the first call
   on. Its code is made from the signature alone, and stands wherever the original would: at the site, and
   behind the clone. So no value set is lost while the compiler is busy, or before autojit_wait(). */
#pragma once
#include "specializer/replay/calls.h"

/* For a worker: opens the root's site and settles it on a new ledger. */
bool ledger_open(struct closure *closure, struct root *root, struct refusal *why);

/* The rule that names the root's arguments; NULL if there is none, or if they cannot be told. */
const struct hot_rule *ledger_rule(const struct root *root);

/* For a worker: like calls_capture(), but adds the ledger's calls. If no call comes because the application
   waits, those borrow the memory of the waiting thread. */
bool ledger_capture(struct calls *calls, struct root *root, struct capture how);

/* For the supervisor: gives the root a task if its ledger holds values that no attempt has seen. */
void ledger_review(struct root *root);

/* The root has a clone from the cache, which may well take the calls that its ledger has had so far. */
void ledger_catch_up(struct root *root);

/* Whether a thread is in autojit_wait(). */
bool app_is_waiting(void);
