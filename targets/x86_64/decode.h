/* What the planner needs to know of one x86-64 instruction. */
#pragma once
#include "common/base/base.h"

/* Registers go by their number in the encoding. */
enum { RAX = 0, RSP = 4, R11 = 11, REGISTER_COUNT = 16, CALLEE_SAVED = 0xf038 };

enum effect {
    EFFECT_NONE,     /* changes the flags at most */
    EFFECT_LANDING,  /* endbr64 */
    EFFECT_PUSH,     /* of `reg` */
    EFFECT_ALLOCATE, /* takes `value` bytes of stack */
    EFFECT_SET,      /* changes `reg` and the flags alone, and reads no memory */
    EFFECT_CLEAR,    /* zeroes a vector register */
    EFFECT_OTHER,    /* anything else that works the same at another address */
    EFFECT_JUMP,     /* to `value` */
    EFFECT_BRANCH,   /* to `value`, on `condition` */
    EFFECT_LOOP,     /* to `value`, by an instruction that has no long form */
    EFFECT_INDIRECT_JUMP,
    EFFECT_PINNED, /* a call or a trap: its address is seen */
};

struct instruction {
    enum effect effect;
    uint8_t size, reg, condition;
    uint8_t displacement; /* where in it a RIP-relative one lies, or 0 */
    bool touches_memory;
    uint16_t reads; /* a bit for each register that its operands may read */
    uint64_t value;
};

bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *instruction);
