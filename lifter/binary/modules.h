/* The IR modules of one binary, stock or packed. Listing them parses no IR; only module_load() does. */
#pragma once
#include "lifter/binary/binary.h"

#include <llvm-c/Core.h>

enum strength { DEFINED_LOCAL, DEFINED_STRONG, DEFINED_WEAK, DEFINED_ODR };

/* A function, or a static variable, that a stock module defines. */
struct member {
    struct name name;
    struct module *module;
    enum strength strength;
    bool is_function;
};

enum maturity { MATURITY_UNKNOWN, MATURITY_OPTIMIZED, MATURITY_EARLY };

struct module {
    struct piece piece; /* of a packed module: empty until it is loaded */
    bool is_packed, is_listed;
    unsigned scans;
    enum maturity maturity;
    char *file;           /* its source's base name, once listed */
    struct range members; /* indexes, once listed */
    LLVMModuleRef ir;
    struct refusal fault;
};

struct modules {
    struct binary *binary;
    LIST(struct module) list; /* the packed ones, then the stock ones in link order */
    LIST(struct member) members;
    struct names member_names;
    size_t touched;
    struct refusal stock_fault; /* why the stock modules, if any, are of no use */
};

void modules_open(struct modules *modules, struct binary *binary);

/* Lists each stock module that may define `name`, and gives the index of `members`, for FOR_NAMED.
   A search for a strong or an ODR definition ends at the one that the linker would take. */
const struct names *modules_search(struct modules *modules, const char *name, enum strength sought);

/* Bodies are read when they are materialized. NULL if the module is corrupt, too new or not optimized. */
LLVMModuleRef module_load(struct modules *modules, struct module *module, struct refusal *why);

/* Frees what module_load() has built. No closure may be in use. */
void modules_unload(struct modules *modules);
