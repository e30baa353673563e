#include "lifter/closure/source.h"
#include "common/ir/bitcode.h"

#include <stdlib.h>

/* GNU ld gives no name to the files that link-time optimization makes. */
bool source_may_own(const struct module *module, const struct definition *symbol)
{
    return symbol->binding == STB_LOCAL && !symbol->packed &&
           (!*symbol->file || strcmp(symbol->file, module->file) == 0);
}

static bool is_static_of(const struct module *module, const struct definition *symbol)
{
    return source_may_own(module, symbol) && !symbol->is_hidden;
}

const struct definition *source_static_by_rank(struct image *image, const struct module *module,
                                               const char *name)
{
    const struct definition *symbols = image->binary.definitions.items, *model = NULL, *found = NULL;
    const struct names *index = binary_definitions(&image->binary);
    size_t symbol_count = 0, module_count = 0, rank = 0;
    FOR_NAMED (i, index, name_of(name)) {
        if (!is_static_of(module, &symbols[i]))
            continue;
        if (model && (model->section != symbols[i].section || strcmp(model->file, symbols[i].file) != 0))
            return NULL;
        model = &symbols[i];
        symbol_count++;
    }
    if (!model)
        return NULL;
    const struct names *members = modules_search(&image->modules, name, DEFINED_LOCAL);
    FOR_NAMED (i, members, name_of(name)) {
        const struct member *member = &image->modules.members.items[i];
        if (member->strength == DEFINED_LOCAL && is_static_of(member->module, model)) {
            module_count++;
            rank += member->module < module;
        }
    }
    FOR_NAMED (i, index, name_of(name)) {
        if (found || symbol_count != module_count || !is_static_of(module, &symbols[i]))
            continue;
        size_t lower = 0;
        FOR_NAMED (j, index, name_of(name))
            lower += is_static_of(module, &symbols[j]) && symbols[j].address < symbols[i].address;
        found = lower == rank ? &symbols[i] : NULL;
    }
    return found;
}

static bool has_name(const struct binary *binary, size_t first, struct name name)
{
    struct definition *const *functions = binary->functions.items;
    for (size_t i = first; i < binary->functions.count && functions[i]->address == functions[first]->address;
         i++)
        if (name_equals(name_of(functions[i]->name), name))
            return true;
    return false;
}

/* The first name of the function that directly follows (step 1) or precedes (step -1); else SIZE_MAX. */
static size_t neighbour_of(const struct binary *binary, size_t first, int step)
{
    struct definition *const *functions = binary->functions.items;
    size_t other = first;
    while (other < binary->functions.count && functions[other]->address == functions[first]->address)
        other += step;
    if (other >= binary->functions.count)
        return SIZE_MAX;
    other = binary_function_before(binary, functions[other]->address);
    const struct definition *low = functions[step > 0 ? first : other],
                            *high = functions[step > 0 ? other : first];
    return high->address <= align_up(low->address + low->size, TARGET_FUNCTION_ALIGNMENT) ? other : SIZE_MAX;
}

/* A module's functions lie in its own order. If those around `member` lead, name by name, to a function
   that only this module can define, then the code is this module's. */
static bool is_anchored(const struct image *image, const struct member *member, size_t first)
{
    const struct member *members = image->modules.members.items;
    for (int step = -1; step <= 1; step += 2) {
        size_t next = neighbour_of(&image->binary, first, step);
        for (size_t i = member - members + step; range_holds(member->module->members, i) && next != SIZE_MAX;
             i += step) {
            if (!members[i].is_function)
                continue;
            if (has_name(&image->binary, next, members[i].name)) {
                if (members[i].strength == DEFINED_STRONG)
                    return true;
                next = neighbour_of(&image->binary, next, step);
            } else if (members[i].strength != DEFINED_ODR) { /* those have sections of their own */
                break;
            }
        }
    }
    return false;
}

static bool has_twin(struct binary *binary, const struct definition *symbol, const struct module *module)
{
    FOR_NAMED (i, binary_definitions(binary), name_of(symbol->name)) {
        const struct definition *other = &binary->definitions.items[i];
        if (other->address != symbol->address && is_static_of(module, other) &&
            strcmp(other->file, symbol->file) == 0)
            return true;
    }
    return false;
}

static bool has_global_namesake(struct binary *binary, const struct definition *symbol)
{
    FOR_NAMED (i, binary_definitions(binary), name_of(symbol->name)) {
        const struct definition *other = &binary->definitions.items[i];
        if (other->address != symbol->address && (other->binding != STB_LOCAL || other->is_hidden) &&
            !other->is_old_version)
            return true;
    }
    return false;
}

struct choice {
    struct module *module;
    bool is_doubtful; /* some module defines the name, but may not be the one */
};

static bool could_be(const struct member *member, const struct definition *symbol)
{
    return member->is_function && member->strength == DEFINED_LOCAL && is_static_of(member->module, symbol);
}

static struct module *anchored_static(const struct image *image, const struct definition *symbol,
                                      size_t first)
{
    FOR_NAMED (i, &image->modules.member_names, name_of(symbol->name)) {
        const struct member *member = &image->modules.members.items[i];
        if (could_be(member, symbol) && is_anchored(image, member, first))
            return member->module;
    }
    return NULL;
}

static struct choice choose_static(struct image *image, const struct definition *symbol, size_t first)
{
    /* Its module is often its caller's, which is listed already. */
    struct module *module = anchored_static(image, symbol, first);
    if (!module) {
        modules_search(&image->modules, symbol->name, DEFINED_LOCAL);
        module = anchored_static(image, symbol, first);
    }
    size_t count = 0;
    struct module *only = NULL;
    FOR_NAMED (i, &image->modules.member_names, name_of(symbol->name)) {
        struct member member = image->modules.members.items[i];
        if (module || !could_be(&member, symbol))
            continue;
        only = count++ ? NULL : member.module;
        if (source_static_by_rank(image, member.module, symbol->name) == symbol)
            module = member.module;
    }
    if (!module && only && !has_twin(&image->binary, symbol, only))
        module = only;
    return (struct choice){module, !module && count};
}

/* The linker takes a strong definition, else the first. All copies of an inline function are alike, but a
   weak one may have lost to an object without IR. */
static struct choice choose_global(struct image *image, const struct definition *symbol, size_t first)
{
    struct module *best[DEFINED_ODR + 1] = {0};
    bool is_doubtful = false, is_local = symbol->binding == STB_LOCAL;
    if (symbol->is_old_version ||
        (is_local && !symbol->is_hidden && has_global_namesake(&image->binary, symbol)))
        return (struct choice){0};
    modules_search(&image->modules, symbol->name, symbol->binding == STB_WEAK ? DEFINED_ODR : DEFINED_STRONG);
    FOR_NAMED (i, &image->modules.member_names, name_of(symbol->name)) {
        const struct member *member = &image->modules.members.items[i];
        bool is_strong = member->strength == DEFINED_STRONG;
        if (member->strength == DEFINED_LOCAL ||
            (is_local ? !symbol->is_hidden && !source_may_own(member->module, symbol) &&
                            !is_anchored(image, member, first)
                      : is_strong != (symbol->binding == STB_GLOBAL)))
            continue;
        if (member->strength == DEFINED_WEAK && !is_anchored(image, member, first))
            is_doubtful = true;
        else if (!best[member->strength] || member->module < best[member->strength])
            best[member->strength] = member->module;
    }
    for (size_t strength = 0; strength < COUNT_OF(best); strength++)
        if (best[strength])
            return (struct choice){best[strength], false};
    return (struct choice){NULL, is_doubtful};
}

/* Of the names at one address, aliases have no body. Two bodies mean that the linker folded equal code,
   whose IR may still differ in what it assumes. */
static bool choose_stock(struct source *source, size_t first, struct refusal *why)
{
    struct image *image = source->image;
    struct definition *const *functions = image->binary.functions.items;
    if (image->modules.stock_fault.reason) {
        *why = image->modules.stock_fault;
        return false;
    }
    binary_definitions(&image->binary); /* marks the old versions */
    bool is_doubtful = false;
    for (size_t i = first;
         i < image->binary.functions.count && functions[i]->address == functions[first]->address; i++) {
        if (functions[i]->is_exported)
            continue;
        struct choice choice = functions[i]->binding == STB_LOCAL && !functions[i]->is_hidden
                                   ? choose_static(image, functions[i], first)
                                   : (struct choice){0};
        if (!choice.module && !choice.is_doubtful)
            choice = choose_global(image, functions[i], first);
        is_doubtful |= choice.is_doubtful;
        if (choice.module && source->module)
            return refuse(why, REASON_AMBIGUOUS, "folded with %s", functions[i]->name);
        if (choice.module) {
            source->module = choice.module;
            source->symbol = functions[i];
        }
    }
    if (source->module || is_doubtful)
        return source->module || refuse(why, REASON_AMBIGUOUS, "%s", functions[first]->name);
    FOR_LIST (module, image->modules.list) {
        if (module->is_listed && module->fault.reason && module->fault.reason != REASON_EARLY_IR) {
            *why = module->fault;
            return false;
        }
    }
    return refuse(why, REASON_NO_IR, "%s", "");
}

static LLVMValueRef body_named(LLVMModuleRef ir, const char *name)
{
    char *verbatim = format("\1%s", name);
    LLVMValueRef body = LLVMGetNamedFunction(ir, name);
    body = body ? body : LLVMGetNamedFunction(ir, verbatim);
    free(verbatim);
    return body && bitcode_is_defined(body) ? body : NULL;
}

static bool load_body(struct source *source, const char *name, struct refusal *why)
{
    LLVMModuleRef ir = module_load(&source->image->modules, source->module, why);
    source->body = ir ? body_named(ir, name) : NULL;
    if (!source->body)
        return ir && refuse(why, REASON_NO_IR, "%s", "");
    char *message = bitcode_materialize(source->body);
    bool is_sound = !message || refuse(why, REASON_CORRUPT_IR, "%s", message);
    free(message);
    return is_sound;
}

static bool load_packed(struct source *source, size_t module, const char *name, struct refusal *why)
{
    source->module = &source->image->modules.list.items[module];
    return load_body(source, name, why);
}

bool source_find(const struct function *function, struct source *source, struct refusal *why)
{
    struct image *image = function->image;
    *source = (struct source){.function = function, .image = image};
    if (!image_is_fat(image, why))
        return false;
    if (function == &image->nameless)
        return refuse(why,
                      image->modules.stock_fault.reason == REASON_STRIPPED ? REASON_STRIPPED : REASON_NO_IR,
                      "%s", "");
    if (!function_is_intact(function, why))
        return false;
    if (function->outlined)
        return load_packed(source, function->outlined->module, function->outlined->name, why);
    size_t first = binary_function_before(&image->binary, function->code.start - image->base);
    struct definition *const *functions = image->binary.functions.items;
    if (!functions[first]->packed)
        return choose_stock(source, first, why) && source->symbol &&
               load_body(source, source->symbol->name, why);
    for (size_t i = first;
         i < image->binary.functions.count && functions[i]->address == functions[first]->address; i++)
        if (functions[i]->packed &&
            load_packed(source, functions[i]->packed->module, functions[i]->name, why))
            return true;
    return false;
}

bool source_may_exist(const struct function *function)
{
    struct image *image = function->image;
    struct definition *const *functions = image->binary.functions.items;
    size_t first = binary_function_before(&image->binary, function->code.start - image->base);
    for (size_t i = first;
         i < image->binary.functions.count && functions[i]->address == functions[first]->address; i++) {
        const char *name = functions[i]->name;
        if (functions[i]->packed || names_next(modules_search(image_modules(image), name, DEFINED_LOCAL),
                                               name_of(name), SIZE_MAX) != SIZE_MAX)
            return true;
    }
    return false;
}
