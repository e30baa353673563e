#include "lifter/closure/bind.h"
#include "common/ir/bitcode.h"
#include "common/ir/ir.h"

#include <llvm-c/Target.h>
#include <stdlib.h>
#include <sys/param.h>

const char *bind_symbol_name(LLVMValueRef global)
{
    const char *name = ir_name(global);
    return name + (*name == '\1');
}

static bool is_referenced(const struct scope *scope, uint64_t address, uint64_t size)
{
    return scope && references_touch(&scope->references, (struct range){address, address + MAX(size, 1)});
}

/* Collects candidates, and yields one only if they all agree. */
struct ballot {
    const struct definition *choice;
    bool is_split;
};

static void vote(struct ballot *ballot, const struct definition *symbol)
{
    ballot->is_split |= ballot->choice && ballot->choice->address != symbol->address;
    ballot->choice = ballot->choice && ballot->choice->size ? ballot->choice : symbol;
}

static const struct definition *winner(struct ballot ballot)
{
    return ballot.is_split ? NULL : ballot.choice;
}

static const struct definition *find_packed(const struct scope *scope, const char *name)
{
    struct image *image = scope->source.image;
    size_t module = scope->source.module - image->modules.list.items;
    FOR_NAMED (i, binary_definitions(&image->binary), name_of(name)) {
        const struct definition *symbol = &image->binary.definitions.items[i];
        if (symbol->packed && symbol->packed->module == module)
            return symbol;
    }
    return NULL;
}

static const struct definition *find_static(const struct scope *scope, const char *name)
{
    const struct source *source = &scope->source;
    struct binary *binary = &source->image->binary;
    if (source->module->is_packed)
        return find_packed(scope, name);
    /* A global that the linker made local may be filed under any group. */
    bool knows_group = LLVMGetLinkage(source->body) == LLVMInternalLinkage;
    struct ballot named = {0}, unnamed = {0}, grouped = {0}, referenced = {0};
    FOR_NAMED (i, binary_definitions(binary), name_of(name)) {
        const struct definition *symbol = &binary->definitions.items[i];
        if (!source_may_own(source->module, symbol) || symbol->is_hidden)
            continue;
        vote(*symbol->file ? &named : &unnamed, symbol);
        if (knows_group && symbol->group == source->symbol->group)
            vote(&grouped, symbol);
        if (symbol->type != STT_TLS && is_referenced(scope, symbol->address, symbol->size))
            vote(&referenced, symbol);
    }
    const struct definition *symbol = winner(grouped);
    symbol = symbol ? symbol : winner(named.choice ? named : unnamed);
    if (symbol)
        return symbol;
    symbol = source_static_by_rank(source->image, source->module, name);
    if (!symbol)
        return winner(referenced);
    return !referenced.choice || is_referenced(scope, symbol->address, symbol->size) ? symbol : NULL;
}

/* A hidden symbol, or one that a version script hides, ends up among the statics. Only some linkers mark it.
 */
static const struct definition *find_global(struct image *image, const struct scope *scope, const char *name,
                                            struct ballot *locals)
{
    struct ballot global = {0}, referenced = {0};
    FOR_NAMED (i, binary_definitions(&image->binary), name_of(name)) {
        const struct definition *symbol = &image->binary.definitions.items[i];
        if (symbol->is_old_version)
            continue;
        if (symbol->binding != STB_LOCAL || symbol->is_hidden) {
            vote(&global, symbol);
        } else if (!symbol->packed) {
            vote(locals, symbol);
            if (symbol->type != STT_TLS && is_referenced(scope, symbol->address, symbol->size))
                vote(&referenced, symbol);
        }
    }
    return winner(global.choice ? global : referenced);
}

static bool place_thread_local(struct image *image, uint64_t offset, struct place *place)
{
    const Elf64_Phdr *segment = binary_segment(&image->binary, PT_TLS);
    if (segment && image->binary.is_program) {
        *place = (struct place){PLACE_TLS_FIXED, image, 0, offset + target_program_tls_offset(segment)};
        return true;
    }
    bool found = false;
    FOR_NAMED (i, binary_relocations(&image->binary), name_of("")) {
        const struct relocation *relocation = &image->binary.relocations.items[i];
        if (relocation->kind == SLOT_THREAD_OFFSET) {
            *place = (struct place){PLACE_TLS_SLOT, image, relocation->slot, offset - relocation->addend};
            return true;
        }
        if (relocation->kind == SLOT_TLS_MODULE) {
            *place = (struct place){PLACE_TLS_MODULE, image, relocation->slot, offset};
            found = true;
        }
    }
    return found;
}

/* An indirect function's symbol is its resolver, whose answer the loader has stored. */
static bool place_indirect(struct image *image, const struct scope *scope, uint64_t resolver,
                           struct place *place)
{
    bool found = false;
    FOR_NAMED (i, binary_relocations(&image->binary), name_of("")) {
        const struct relocation *relocation = &image->binary.relocations.items[i];
        if (relocation->kind == SLOT_RESOLVED && relocation->addend == resolver &&
            (!found || is_referenced(scope, relocation->slot, 1))) {
            *place = (struct place){PLACE_CALL_SLOT, image, relocation->slot, 0};
            found = true;
        }
    }
    return found;
}

static bool place_definition(struct image *image, const struct scope *scope, const struct definition *symbol,
                             struct place *place)
{
    if (symbol->type == STT_TLS)
        return place_thread_local(image, symbol->address, place);
    if (symbol->type == STT_GNU_IFUNC)
        return place_indirect(image, scope, symbol->address, place);
    *place = symbol->section == SHN_ABS ? (struct place){PLACE_ABSOLUTE, image, 0, symbol->address}
                                        : (struct place){PLACE_DIRECT, image, symbol->address, 0};
    return true;
}

/* Gives a merit, higher for a slot that tells more, or 0 if the relocation tells nothing for certain. */
static int place_relocation(struct image *image, const struct relocation *relocation, struct place *place)
{
    *place = (struct place){PLACE_SLOT, image, relocation->slot, 0};
    if (relocation->canonical) {
        *place = (struct place){PLACE_DIRECT, image, relocation->canonical, 0};
        return 4;
    }
    switch (relocation->kind) {
    case SLOT_GOT:
        return 3;
    case SLOT_POINTER:
        /* The program may overwrite its own pointers, but not those that exception tables go through. */
        place->addend = -relocation->addend;
        bool is_for_exceptions =
            strncmp(relocation->name, "_ZTI", 4) == 0 || strstr(relocation->name, "_personality_v");
        return is_for_exceptions || binary_constant_bytes(&image->binary, relocation->slot, sizeof(uint64_t))
                   ? 2
                   : 0;
    case SLOT_CALL:
        place->kind = PLACE_CALL_SLOT;
        return 1;
    case SLOT_THREAD_OFFSET:
        *place = (struct place){PLACE_TLS_SLOT, image, relocation->slot, -relocation->addend};
        return 2;
    case SLOT_TLS_MODULE:
        place->kind = PLACE_TLS_PAIR;
        return 1;
    default:
        return 0;
    }
}

enum import { NOT_IMPORTED, IMPORTED, IMPORT_UNCERTAIN };

static enum import find_import(struct image *image, const struct scope *scope, const char *name,
                               struct place *place)
{
    const struct names *index = binary_relocations(&image->binary);
    const struct relocation *relocations = image->binary.relocations.items;
    /* Each version of a name is a symbol of its own, and only the code shows which one it uses. */
    uint32_t symbol = 0, used = 0;
    bool has_versions = false, uses_several = false;
    FOR_NAMED (i, index, name_of(name)) {
        if (relocations[i].kind == SLOT_COPY)
            return NOT_IMPORTED;
        has_versions |= symbol && symbol != relocations[i].symbol;
        symbol = relocations[i].symbol;
        if (is_referenced(scope, relocations[i].slot, 1)) {
            uses_several |= used && used != symbol;
            used = symbol;
        }
    }
    if (has_versions)
        symbol = uses_several ? 0 : used;
    int best = 0;
    FOR_NAMED (i, index, name_of(name)) {
        struct place candidate;
        int merit = symbol && relocations[i].symbol == symbol
                        ? place_relocation(image, &relocations[i], &candidate)
                        : 0;
        if (merit > best) {
            best = merit;
            *place = candidate;
        }
    }
    return best ? IMPORTED : symbol || has_versions ? IMPORT_UNCERTAIN : NOT_IMPORTED;
}

bool bind_library_call(struct image *image, const char *name, struct place *place)
{
    enum import import = find_import(image, NULL, name, place);
    if (import != NOT_IMPORTED)
        return import == IMPORTED;
    struct ballot locals = {0};
    const struct definition *symbol = find_global(image, NULL, name, &locals);
    /* The compiler's runtime is linked in as hidden symbols; a static of the program has no reserved name. */
    symbol = symbol || *name != '_' ? symbol : winner(locals);
    return symbol && place_definition(image, NULL, symbol, place);
}

static bool is_wrapped(struct binary *binary, const char *name)
{
    char *wrapper = format("__wrap_%s", name);
    bool found = names_next(binary_definitions(binary), name_of(wrapper), SIZE_MAX) != SIZE_MAX ||
                 names_next(binary_relocations(binary), name_of(wrapper), SIZE_MAX) != SIZE_MAX;
    free(wrapper);
    return found;
}

static bool matches_symbol(LLVMValueRef global, const struct definition *symbol)
{
    if ((symbol->type == STT_TLS) !=
        (LLVMIsAGlobalVariable(global) || LLVMIsAGlobalAlias(global) ? LLVMIsThreadLocal(global) : 0))
        return false;
    LLVMLinkage linkage = LLVMGetLinkage(global);
    if (!LLVMIsAGlobalVariable(global) || !bitcode_is_defined(global) || symbol->packed ||
        (linkage != LLVMInternalLinkage && linkage != LLVMExternalLinkage))
        return true;
    uint64_t size = LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(global)),
                                      LLVMGlobalGetValueType(global));
    return MAX(size, 1) == MAX(symbol->size, 1);
}

static bool bind_name(const struct scope *scope, LLVMValueRef global, struct place *place,
                      struct refusal *why)
{
    struct image *image = scope->source.image;
    const char *name = bind_symbol_name(global);
    LLVMLinkage linkage = LLVMGetLinkage(global);
    const struct definition *symbol = NULL;
    if (linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage) {
        symbol = find_static(scope, name);
    } else {
        bool is_defined = bitcode_is_defined(global);
        if (!is_defined && is_wrapped(&image->binary, name))
            return refuse(why, REASON_UNBOUND, "%s, which the linker may have wrapped", name);
        /* The loader has the last word, unless the compiler bound the name to this module's own definition.
         */
        enum import import =
            is_defined && bridge_is_dso_local(global) ? NOT_IMPORTED : find_import(image, scope, name, place);
        if (import == IMPORTED)
            return true;
        struct ballot locals = {0};
        if (import == NOT_IMPORTED) {
            symbol = find_packed(scope, name);
            symbol = symbol ? symbol : find_global(image, scope, name, &locals);
            symbol = symbol || linkage == LLVMExternalWeakLinkage ? symbol : winner(locals);
        }
        bool is_absent = import == NOT_IMPORTED && !symbol && !locals.choice;
        if (is_absent && linkage == LLVMExternalWeakLinkage &&
            !(LLVMIsAGlobalVariable(global) && LLVMIsThreadLocal(global))) {
            *place = (struct place){PLACE_ABSOLUTE, image, 0, 0};
            return true;
        }
    }
    if (symbol && !matches_symbol(global, symbol))
        return refuse(why, REASON_MISMATCH, "%s has another size or kind", name);
    return (symbol && place_definition(image, scope, symbol, place)) ||
           refuse(why, REASON_UNBOUND, "%s", name);
}

bool bind_global(const struct scope *scope, LLVMValueRef global, struct place *place, struct refusal *why)
{
    if (!bind_name(scope, global, place, why))
        return false;
    /* GNU ld may let a PLT entry stand for a function's address and leave no sign of that but the code. */
    for (size_t i = 0; place->kind == PLACE_CALL_SLOT && i < scope->references.list.count; i++) {
        struct reference reference = scope->references.list.items[i];
        if (reference.is_taken && binary_jump_slot(&place->image->binary, reference.address) == place->offset)
            *place = (struct place){PLACE_DIRECT, place->image, reference.address, 0};
    }
    return true;
}
