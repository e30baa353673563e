/* A ledger keeps a call for each set of values that reaches a marked function's original, from the first call
   on. Its code is made from the signature alone, and stands wherever the original would: at the site, and
   behind the clone. So no value set is lost while the compiler is busy, or before autojit_wait(). */
#pragma once
#include "common/base/config.h"
#include "specializer/replay/calls.h"

/* For a worker: builds the ledger of a function whose site is open. */
bool ledger_open(struct closure *closure, const struct function *function, struct footing *footing,
                 struct refusal *why);

/* The rule that names the function's arguments; NULL if there is none, or if they cannot be told. */
const struct hot_rule *ledger_rule(const struct function *function, const struct ledger *ledger);

/* What is wrong with the arguments that the rule names in the root's IR, or NULL. The caller frees it. */
char *rule_mistake(const struct hot_rule *rule, const struct function *root, LLVMValueRef function);

/* For a worker: a rule with a mistake is set aside, with a line in `notes`. */
void ledger_check_rule(const struct function *root, struct ledger *ledger, LLVMValueRef function,
                       char *notes);

/* Whether the rule lists this argument. */
bool rule_names(const struct hot_rule *rule, LLVMValueRef value);

/* For a worker: like calls_capture(), but adds the ledger's calls. If no call comes because the application
   waits, those borrow the memory of the waiting thread. */
bool ledger_capture(struct calls *calls, struct ledger *ledger, struct capture how);

/* Whether it holds values that no attempt has seen. */
bool ledger_has_news(const struct ledger *ledger);

/* The root has a clone from the cache, which may well take the calls that its ledger has had so far. */
void ledger_catch_up(struct ledger *ledger);

/* Whether a thread is in autojit_wait(). */
bool app_is_waiting(void);
