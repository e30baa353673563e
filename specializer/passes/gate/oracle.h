/* Works out a gate's conditions on captured calls, so that checks which would fail are never compiled. */
#pragma once
#include "common/ir/value_map.h"
#include "specializer/model/fact.h"

enum { ORACLE_CALLS = 4 };

struct oracle {
    const struct plan_case *facts;
    /* A call's argument, a symbol's address (0 if unknown), and a call's memory. */
    uint64_t (*argument)(const struct oracle *oracle, const struct call *call, unsigned index);
    uint64_t (*address)(const struct oracle *oracle, const char *name);
    bool (*read)(const struct call *call, uint64_t address, void *buffer, size_t size);
    const void *source;
    LLVMModuleRef module;
    LLVMValueRef visit; /* the call of a nest whose gate is in question. Its first visit is guessed at. */
    struct value_map known[ORACLE_CALLS]; /* constants by value, for each call that it consults */
};

/* False if it is false on one of those calls. It may use only the root's arguments, globals and loads. */
bool oracle_allows(struct oracle *oracle, LLVMValueRef condition);

/* Before values that it has seen are deleted. */
void oracle_forget(struct oracle *oracle);
