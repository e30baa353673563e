#include "lifter/binary/modules.h"
#include "common/ir/bitcode.h"
#include "common/ir/ir.h"

#include <llvm/Config/llvm-config.h>
#include <stdlib.h>

/* Past this many scans of its string table, it is cheaper to list a module once. */
enum { MAX_SCANS = 12, MAX_TOUCHED = 64 << 20 };

/* `.llvmcmd` holds each compiler's arguments, null-terminated. They say when the IR was taken, but only
   if every module has brought its own. */
static void read_commands(struct module *stock, size_t count, struct bytes commands)
{
    LIST(enum maturity) verdicts = {0};
    for (size_t at = 0; at < commands.size;) {
        struct name word = {(const char *)commands.data + at, 0};
        word.length = strnlen(word.text, commands.size - at);
        at += word.length + 1;
        if (name_equals(word, name_of("-cc1")))
            LIST_ADD(verdicts, MATURITY_EARLY);
        else if (verdicts.count && name_equals(word, name_of("-disable-llvm-passes")))
            verdicts.items[verdicts.count - 1] = MATURITY_OPTIMIZED;
        else if (name_equals(word, name_of("-fembed-bitcode=marker")))
            count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (verdicts.count == count)
            stock[i].maturity = verdicts.items[i];
        else if (commands.data && !commands.size)
            stock[i].maturity = MATURITY_EARLY; /* only post-merge-pre-opt leaves the section empty */
    }
    free(verdicts.items);
}

static bool check_producer(struct bytes bitcode, struct refusal *why)
{
    char *producer = bitcode_producer(bitcode.data, bitcode.size);
    bool usable = producer || refuse(why, REASON_CORRUPT_IR, "no identification block");
    if (producer && strncmp(producer, "LLVM", 4) == 0 && strtol(producer + 4, NULL, 10) > LLVM_VERSION_MAJOR)
        usable = refuse(why, REASON_NEWER_IR, "%s", producer);
    free(producer);
    return usable;
}

static bool check_header(struct module *module)
{
    return module->maturity == MATURITY_EARLY ? refuse(&module->fault, REASON_EARLY_IR, "%s", "")
                                              : check_producer(module->piece.bitcode, &module->fault);
}

/* The kernel maps much more of a file than is touched, and all of it would count as our memory. */
static void count_touched(struct modules *modules, struct bytes bitcode)
{
    modules->touched += bitcode.size;
    if (modules->touched < MAX_TOUCHED)
        return;
    binary_drop_pages(modules->binary);
    modules->touched = 0;
}

static void check_stock(struct modules *modules, struct module *stock, size_t count)
{
    read_commands(stock, count, binary_section(modules->binary, ".llvmcmd"));
    size_t usable = 0;
    while (usable < count && !check_header(&stock[usable]))
        usable++;
    if (usable == count)
        modules->stock_fault = stock->fault;
    else if (!modules->binary->has_symbol_table)
        refuse(&modules->stock_fault, REASON_STRIPPED, "%s", "");
}

/* GCC has built the start-up code of every program, so it signs them all. Clang and Flang add their own
 * names. */
static bool is_from_gcc(const struct binary *binary)
{
    struct bytes names = binary_section(binary, ".comment");
    return names.size && memmem(names.data, names.size, "GCC:", strlen("GCC:")) &&
           !memmem(names.data, names.size, "lang version", strlen("lang version"));
}

void modules_open(struct modules *modules, struct binary *binary)
{
    *modules = (struct modules){.binary = binary};
    size_t first = binary->packed.module_count;
    for (size_t i = 0; i < first; i++)
        LIST_ADD(modules->list,
                 (struct module){.is_packed = true, .is_listed = true, .maturity = MATURITY_OPTIMIZED});
    struct bytes rest = binary_section(binary, ".llvmbc");
    struct piece piece;
    enum split result;
    while ((result = split_next(&rest, &piece)) == SPLIT_PIECE) {
        LIST_ADD(modules->list, (struct module){.piece = piece});
        count_touched(modules, piece.bitcode);
    }
    if (result == SPLIT_CORRUPT) {
        modules->list.count = first;
        refuse(&modules->stock_fault, REASON_CORRUPT_IR, "section .llvmbc");
    } else if (modules->list.count == first) {
        refuse(&modules->stock_fault, REASON_NO_IR, "%s", is_from_gcc(binary) ? "GCC built it" : "");
    } else {
        check_stock(modules, &modules->list.items[first], modules->list.count - first);
    }
}

struct listing {
    struct modules *modules;
    struct module *module;
};

static void add_member(struct bitcode_symbol symbol, void *context)
{
    enum { EXTERNAL = 0, INTERNAL = 3, WEAK_ANY = 16, WEAK_ODR = 17, LINK_ONCE_ANY = 18, LINK_ONCE_ODR = 19 };
    struct listing *listing = context;
    struct member member = {
        {symbol.name, symbol.length}, listing->module, DEFINED_STRONG, symbol.is_function};
    if (symbol.linkage == INTERNAL)
        member.strength = DEFINED_LOCAL;
    else if (symbol.linkage == WEAK_ANY || symbol.linkage == LINK_ONCE_ANY)
        member.strength = DEFINED_WEAK;
    else if (symbol.linkage == WEAK_ODR || symbol.linkage == LINK_ONCE_ODR)
        member.strength = DEFINED_ODR;
    else if (symbol.linkage != EXTERNAL)
        return;
    if (!member.is_function && member.strength != DEFINED_LOCAL)
        return;
    if (symbol.length && *symbol.name == '\1')
        member.name = (struct name){symbol.name + 1, symbol.length - 1};
    LIST_ADD(listing->modules->members, member);
    names_add(&listing->modules->member_names, member.name);
}

static void list_module(struct modules *modules, struct module *module)
{
    struct bytes bitcode = module->piece.bitcode;
    module->is_listed = true;
    module->members.start = modules->members.count;
    char *source = bitcode_list(bitcode.data, bitcode.size, add_member, &(struct listing){modules, module});
    module->members.end = modules->members.count;
    module->file = format("%s", source ? basename(source) : "");
    if (!source && check_header(module))
        refuse(&module->fault, REASON_CORRUPT_IR, "unreadable symbols");
    free(source);
}

static const struct module *first_with(const struct modules *modules, const char *name,
                                       enum strength strength)
{
    const struct module *first = NULL;
    FOR_NAMED (i, &modules->member_names, name_of(name)) {
        const struct member *member = &modules->members.items[i];
        if (member->strength == strength && (!first || member->module < first))
            first = member->module;
    }
    return first;
}

const struct names *modules_search(struct modules *modules, const char *name, enum strength sought)
{
    bool can_stop = sought == DEFINED_STRONG || sought == DEFINED_ODR;
    const struct module *found = can_stop ? first_with(modules, name, sought) : NULL;
    FOR_LIST (module, modules->list) {
        if (found && (sought == DEFINED_STRONG || found < module))
            break;
        if (module->is_listed)
            continue;
        struct bytes strings = module->piece.strings;
        if (module->scans++ == MAX_SCANS || memmem(strings.data, strings.size, name, strlen(name))) {
            list_module(modules, module);
            found = can_stop ? first_with(modules, name, sought) : NULL;
        }
        count_touched(modules, module->piece.bitcode);
    }
    return &modules->member_names;
}

struct evidence {
    bool optimized, linked, unfinished;
};

/* Only the optimizer infers local_unnamed_addr, nosync and fastcc. */
static void weigh(struct evidence *evidence, LLVMValueRef global)
{
    LLVMLinkage linkage = LLVMGetLinkage(global);
    bool is_marked = LLVMGetUnnamedAddress(global) == LLVMLocalUnnamedAddr,
         is_defined = bitcode_is_defined(global);
    evidence->optimized |= is_marked;
    if (LLVMIsAFunction(global) && is_defined)
        evidence->optimized |=
            LLVMGetFunctionCallConv(global) == LLVMFastCallConv ||
            LLVMGetEnumAttributeAtIndex(global, LLVMAttributeFunctionIndex, ir_attribute_kind("nosync"));
    /* A full link-time merge clears the mark on definitions, and only optimizing again puts it back. */
    evidence->linked |= is_marked && is_defined;
    /* Optimization ends with no imported bodies, and with the stronger mark on what the link made internal.
     */
    evidence->unfinished |=
        linkage == LLVMAvailableExternallyLinkage || (is_marked && linkage == LLVMInternalLinkage);
}

static bool looks_optimized(LLVMModuleRef ir)
{
    struct evidence evidence = {0};
    FOR_FUNCTIONS (function, ir)
        weigh(&evidence, function);
    FOR_GLOBALS (variable, ir)
        weigh(&evidence, variable);
    struct name source = {0};
    source.text = LLVMGetSourceFileName(ir, &source.length);
    return evidence.optimized && !evidence.unfinished &&
           (evidence.linked || !name_equals(source, name_of("ld-temp.o")));
}

static bool load(struct modules *modules, struct module *module)
{
    struct bytes *bitcode = &module->piece.bitcode;
    if (module->is_packed && !bitcode->data)
        bitcode->data = packed_module(&modules->binary->packed, module - modules->list.items, &bitcode->size,
                                      &module->fault);
    if (!bitcode->data || !check_header(module))
        return false;
    char *message = bitcode_open(bitcode->data, bitcode->size, &module->ir);
    if (message) {
        refuse(&module->fault, REASON_CORRUPT_IR, "%s", message);
        free(message);
        return false;
    }
    if (module->maturity == MATURITY_UNKNOWN && !looks_optimized(module->ir))
        return refuse(&module->fault, REASON_EARLY_IR, "%s", module->file);
    return true;
}

LLVMModuleRef module_load(struct modules *modules, struct module *module, struct refusal *why)
{
    if (!module->fault.reason && (module->ir || load(modules, module)))
        return module->ir;
    *why = module->fault;
    return NULL;
}

void modules_unload(struct modules *modules)
{
    FOR_LIST (module, modules->list) {
        if (module->ir)
            LLVMDisposeModule(module->ir);
        module->ir = NULL;
    }
}
