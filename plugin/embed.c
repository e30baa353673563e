/* Captures a module, and builds the tables of common/protocol/packed_format.h for it. */
#include "plugin/plugin.h"

#include <inttypes.h>
#include <llvm-c/Comdat.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>
#include <zstd.h>

enum { COMPRESSION_LEVEL = 6 };

/* A global of the captured module, or a loop. Its position is its index in the catalog. */
struct listed {
    LLVMValueRef global;
    const struct plan *plan;
    value_list uses;          /* of an object: the globals that its code or contents name */
    LIST(size_t) dependents;  /* of an object: the aliases, ifuncs and loops whose entries go with its own */
    LLVMValueRef own_address; /* made on first need */
    char *assembly_name;      /* likewise */
    bool is_only_called;
};

struct embedding {
    LLVMModuleRef module;
    LLVMContextRef context;
    struct build build;
    uint64_t id; /* keeps the names that assembly refers to apart when LTO merges modules */
    LIST(struct listed) catalog;
    struct value_map positions; /* plus one */
    LLVMValueRef blob;
    value_list pinned;
    FILE *assembly;
};

struct entry {
    size_t symbol;
    enum format_form form;
};
typedef LIST(struct entry) entry_list;

static struct listed *listed_for(const struct embedding *embedding, LLVMValueRef global)
{
    size_t position = (size_t)map_get(&embedding->positions, global);
    return position ? &embedding->catalog.items[position - 1] : NULL;
}

static bool is_local(LLVMValueRef global)
{
    return LLVMGetLinkage(global) == LLVMInternalLinkage || LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

/* Can the linker choose another object file's definition? */
static bool is_replaceable(LLVMValueRef global)
{
    return !is_emitted(global) || (!is_local(global) && LLVMGetLinkage(global) != LLVMExternalLinkage);
}

static bool is_thread_local(LLVMValueRef global)
{
    LLVMValueRef object = bridge_aliased_object(global);
    return LLVMIsAGlobalVariable(object) && LLVMIsThreadLocal(object);
}

static bool is_function(LLVMValueRef global)
{
    return LLVMIsAFunction(bridge_aliased_object(global));
}

static bool is_only_called(LLVMValueRef global)
{
    FOR_USES (use, global) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAInstruction(user) && ir_callee(user) != global)
            return false;
    }
    return LLVMIsAFunction(global) && !has_attribute(global, "nonlazybind");
}

static void list_global(struct embedding *embedding, LLVMValueRef global)
{
    if (!*ir_name(global))
        ir_rename(global, "unnamed");
    if (!strncmp(ir_name(global), "llvm.", strlen("llvm.")) || !bridge_aliased_object(global) ||
        (LLVMIsAGlobalVariable(global) && LLVMGetSection(global) &&
         !strcmp(LLVMGetSection(global), "llvm.metadata")))
        return;
    /* Such a variable has no symbol, so it stays unbound, and the code that uses it is not cloned. */
    if (embedding->build.emulates_tls && is_thread_local(global))
        return;
    LIST_ADD(embedding->catalog, (struct listed){.global = global, .is_only_called = is_only_called(global)});
    map_set(&embedding->positions, global, (double)embedding->catalog.count);
}

static void note_uses(const struct embedding *embedding, struct listed *owner, LLVMValueRef user,
                      struct value_map *last_owner)
{
    for (int i = 0; i < LLVMGetNumOperands(user); i++) {
        LLVMValueRef operand = LLVMGetOperand(user, i);
        if (!LLVMIsAConstant(operand) || (!LLVMIsAGlobalValue(operand) && !LLVMGetNumOperands(operand)) ||
            map_get_pointer(last_owner, operand) == owner)
            continue;
        map_set_pointer(last_owner, operand, owner);
        if (!LLVMIsAGlobalValue(operand))
            note_uses(embedding, owner, operand, last_owner);
        else if (listed_for(embedding, operand))
            LIST_ADD(owner->uses, operand);
    }
}

static void list_symbols(struct embedding *embedding, const plan_list *plans)
{
    LLVMModuleRef module = embedding->module;
    struct value_map outlined = {0}, last_owner = {0};
    for (size_t i = 0; i < plans->count; i++)
        map_set(&outlined, plans->items[i].outlined, true);
    FOR_FUNCTIONS (function, module)
        if (!map_get(&outlined, function))
            list_global(embedding, function);
    FOR_GLOBALS (variable, module)
        list_global(embedding, variable);
    for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(module); alias; alias = LLVMGetNextGlobalAlias(alias))
        list_global(embedding, alias);
    for (LLVMValueRef ifunc = LLVMGetFirstGlobalIFunc(module); ifunc; ifunc = LLVMGetNextGlobalIFunc(ifunc))
        list_global(embedding, ifunc);
    for (unsigned depth = 1; depth <= MAX_DEPTH; depth++)
        for (size_t i = 0; i < plans->count; i++)
            if (plans->items[i].depth == depth)
                LIST_ADD(embedding->catalog, (struct listed){.plan = &plans->items[i]});

    FOR_LIST (listed, embedding->catalog) {
        struct listed *owner = listed_for(embedding, listed->plan ? listed->plan->function
                                                                  : bridge_aliased_object(listed->global));
        if (owner && owner != listed)
            LIST_ADD(owner->dependents, listed - embedding->catalog.items);
        if (owner != listed || !is_emitted(listed->global))
            continue;
        note_uses(embedding, listed, listed->global, &last_owner);
        if (LLVMIsAFunction(listed->global))
            FOR_BODY (instruction, listed->global)
                note_uses(embedding, listed, instruction, &last_owner);
    }
    map_clear(&outlined);
    map_clear(&last_owner);
}

/* Flang names every module alike. */
static bool is_fortran(LLVMModuleRef module)
{
    size_t length = 0;
    return strcmp(LLVMGetSourceFileName(module, &length), "FIRModule") == 0;
}

static char *write_catalog(const struct embedding *embedding, size_t *size)
{
    char *bytes = NULL;
    FILE *out = open_memstream(&bytes, size);
    for (size_t i = 0; i < embedding->catalog.count; i++) {
        const struct plan *plan = embedding->catalog.items[i].plan;
        LLVMValueRef global = embedding->catalog.items[i].global;
        struct format_symbol symbol = {0};
        if (plan)
            symbol = (struct format_symbol){FORMAT_LOOP | (plan->is_dispatch ? FORMAT_DISPATCH : 0),
                                            plan->depth, plan->line,
                                            listed_for(embedding, plan->function) - embedding->catalog.items};
        else
            symbol.flags = (is_function(global) ? FORMAT_FUNCTION : 0) |
                           (is_local(global) ? FORMAT_LOCAL : 0) |
                           (is_thread_local(global) ? FORMAT_THREAD_LOCAL : 0) |
                           (LLVMIsAGlobalIFunc(global) ? FORMAT_IFUNC : 0) |
                           (is_fortran(embedding->module) ? FORMAT_FORTRAN : 0);
        fwrite(&symbol, sizeof symbol, 1, out);
    }
    for (size_t i = 0; i < embedding->catalog.count; i++) {
        const struct listed *listed = &embedding->catalog.items[i];
        const char *name = ir_name(listed->plan ? listed->plan->outlined : listed->global);
        fwrite(name, strlen(name) + 1, 1, out);
    }
    fclose(out);
    return bytes;
}

size_t embed_compress(char *to, const void *from, size_t size)
{
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    size_t written = ZSTD_compress2(compressor, to, ZSTD_compressBound(size), from, size);
    ZSTD_freeCCtx(compressor);
    return ZSTD_isError(written) ? 0 : written; /* the reader refuses an empty frame */
}

static LLVMValueRef add_table(struct embedding *embedding, LLVMTypeRef type, const char *section,
                              unsigned alignment)
{
    char *name = format("autojit.%016" PRIx64 ".%zu", embedding->id, embedding->pinned.count);
    LLVMValueRef table = LLVMAddGlobal(embedding->module, type, name);
    free(name);
    LLVMSetLinkage(table, LLVMPrivateLinkage);
    LLVMSetGlobalConstant(table, true);
    LLVMSetSection(table, section);
    LLVMSetAlignment(table, alignment);
    LIST_ADD(embedding->pinned, table);
    return table;
}

struct embedding *embed_module(LLVMModuleRef module, const plan_list *plans, struct build build)
{
    struct embedding *embedding = allocate(1, sizeof *embedding);
    *embedding =
        (struct embedding){.module = module, .context = LLVMGetModuleContext(module), .build = build};
    list_symbols(embedding, plans);
    if (!embedding->catalog.count || embedding->catalog.count > FORMAT_MAX_SYMBOLS)
        return embedding;

    size_t catalog_size = 0;
    char *catalog = write_catalog(embedding, &catalog_size);
    LLVMMemoryBufferRef bitcode = bridge_write_bitcode(module);
    struct format_module header = {.version = FORMAT_VERSION, .symbol_count = embedding->catalog.count};
    memcpy(header.magic, FORMAT_MAGIC, sizeof header.magic);
    char *bytes = allocate(
        sizeof header + ZSTD_compressBound(catalog_size) + ZSTD_compressBound(LLVMGetBufferSize(bitcode)), 1);
    size_t size = sizeof header;
    size += header.catalog_size = embed_compress(bytes + size, catalog, catalog_size);
    size += header.bitcode_size =
        embed_compress(bytes + size, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
    memcpy(bytes, &header, sizeof header);

    embedding->id = XXH3_64bits(bytes, size);
    LLVMValueRef contents = LLVMConstStringInContext2(embedding->context, bytes, size, true);
    embedding->blob = add_table(embedding, LLVMTypeOf(contents), FORMAT_MODULES, 1);
    LLVMSetInitializer(embedding->blob, contents);
    LLVMDisposeMemoryBuffer(bitcode);
    free(catalog);
    free(bytes);
    return embedding;
}

/* The linker may fold such a constant with others, and then it has no section for an entry to be tied to. */
static bool is_mergeable(const struct listed *listed)
{
    LLVMValueRef variable = LLVMIsAGlobalVariable(listed->global);
    return variable && LLVMIsGlobalConstant(variable) &&
           LLVMGetUnnamedAddress(variable) == LLVMGlobalUnnamedAddr && !listed->uses.count;
}

static bool has_section_of_its_own(const struct embedding *embedding, const struct listed *listed)
{
    LLVMValueRef global = listed->global;
    if (!global || bridge_aliased_object(global) != global || !is_emitted(global) || is_mergeable(listed))
        return false;
    /* LTO drops a definition that loses. Only a comdat takes the entries with it. */
    return LLVMGetLinkage(global) != LLVMCommonLinkage &&
           !(embedding->build.before_lto && is_replaceable(global) && !LLVMGetComdat(global));
}

/* A private name for this module's own definition, which neither the linker nor the loader can redirect. */
static LLVMValueRef own_address(struct embedding *embedding, size_t symbol)
{
    struct listed *listed = &embedding->catalog.items[symbol];
    LLVMValueRef global = listed->global;
    if (listed->plan)
        return listed->plan->slot;
    if (LLVMIsAGlobalIFunc(global))
        return own_address(embedding,
                           listed_for(embedding, bridge_aliased_object(global)) - embedding->catalog.items);
    /* Older LLVMs would reach such a function through the PLT, in a relocation that is too narrow. */
    if (LLVM_VERSION_MAJOR < 22 && is_function(global) &&
        LLVMGetUnnamedAddress(global) == LLVMGlobalUnnamedAddr) {
        LLVMSetUnnamedAddress(global, LLVMLocalUnnamedAddr);
        LLVMSetUnnamedAddress(bridge_aliased_object(global), LLVMLocalUnnamedAddr);
    }
    if (!is_thread_local(global) && bridge_is_dso_local(global) && !is_replaceable(global))
        return global;
    if (!listed->own_address) {
        /* Assembly names a thread-local variable's, and a private symbol's name would change if LTO exported
         * it. */
        bool is_named = is_thread_local(global);
        char *name = format("%sautojit.%016" PRIx64 ".own.%zu",
                            is_named && !embedding->build.before_lto ? ".L" : "", embedding->id, symbol);
        listed->own_address =
            LLVMAddAlias2(embedding->module, LLVMGlobalGetValueType(global), 0,
                          LLVMIsAGlobalAlias(global) ? LLVMAliasGetAliasee(global) : global, name);
        LLVMSetLinkage(listed->own_address, is_named ? LLVMInternalLinkage : LLVMPrivateLinkage);
        free(name);
    }
    return listed->own_address;
}

static void add_definition(entry_list *entries, const struct embedding *embedding,
                           const struct listed *listed)
{
    bool is_tls = listed->global && is_thread_local(listed->global);
    LIST_ADD(*entries,
             (struct entry){listed - embedding->catalog.items, is_tls ? FORMAT_DEFINED_TLS : FORMAT_DEFINED});
}

static bool can_name_in_assembly(LLVMValueRef global)
{
    return !strpbrk(ir_name(global), "\"\\\n@");
}

static void add_use(entry_list *entries, const struct embedding *embedding, const struct listed *used)
{
    bool is_tls = is_thread_local(used->global);
    bool is_executable =
        module_flag(embedding->module, "PIE Level", 0) || !module_flag(embedding->module, "PIC Level", 0);
    /* In a shared library, the entry would claim static TLS. */
    if (can_name_in_assembly(used->global) && (!is_tls || is_executable))
        LIST_ADD(*entries,
                 (struct entry){used - embedding->catalog.items, is_tls                 ? FORMAT_LOADED_TLS
                                                                 : used->is_only_called ? FORMAT_CALLED
                                                                                        : FORMAT_LOADED});
}

static LLVMValueRef distance(const struct embedding *embedding, LLVMValueRef table, size_t offset,
                             LLVMValueRef to)
{
    LLVMTypeRef word = LLVMInt64TypeInContext(embedding->context);
    LLVMValueRef index = LLVMConstInt(word, offset, false);
    LLVMValueRef from = LLVMConstInBoundsGEP2(LLVMInt8TypeInContext(embedding->context), table, &index, 1);
    return LLVMConstSub(LLVMConstPtrToInt(to, word), LLVMConstPtrToInt(from, word));
}

/* An undefined symbol is named through .weakref: if the optimizer removes the real uses, the entry alone
   neither pulls in a definition nor fails the link. */
static const char *name_in_assembly(struct embedding *embedding, size_t symbol)
{
    struct listed *listed = &embedding->catalog.items[symbol];
    const char *name = ir_name(listed->global) + (*ir_name(listed->global) == '\1');
    if (listed->assembly_name)
        return listed->assembly_name;
    if (is_emitted(listed->global) || embedding->build.before_lto) /* LTO may yet define it */
        return listed->assembly_name = format("\"%s\"", name);
    listed->assembly_name = format(".Lautojit.%016" PRIx64 ".use.%zu", embedding->id, symbol);
    fprintf(embedding->assembly, ".weakref %s, \"%s\"\n", listed->assembly_name, name);
    if (is_thread_local(listed->global))
        fprintf(embedding->assembly, ".type \"%s\", @tls_object\n", name);
    return listed->assembly_name;
}

/* IR cannot ask for these relocations, so assembly lays them over the table. Returns the bytes under them. */
static uint64_t relocate(struct embedding *embedding, FILE *out, const char *table, size_t offset,
                         struct entry entry)
{
    struct entry_recipe recipe = target_entry_recipe(entry.form);
    const char *name = NULL;
    if (entry.form == FORMAT_DEFINED_TLS) {
        LLVMValueRef own = own_address(embedding, entry.symbol);
        LIST_ADD(embedding->pinned, own);
        name = ir_name(own);
    } else {
        name = name_in_assembly(embedding, entry.symbol);
    }
    fprintf(out, ".reloc %s+%zu, %s, ", table, offset + recipe.offset, recipe.relocation);
    for (; *name; name++)
        fprintf(out, *name == '$' && embedding->build.before_lto ? "$%c" : "%c", *name);
    fprintf(out, "%+d\n", recipe.addend);
    return recipe.bytes;
}

/* LTO may split a module and rename its private symbols, and only one part gets the module's assembly. So an
   empty function carries a table's, and a comdat keeps the two together. */
static void add_carrier(struct embedding *embedding, LLVMValueRef table, const char *assembly)
{
    LLVMTypeRef nothing = LLVMVoidTypeInContext(embedding->context), pointer = LLVMTypeOf(table);
    LLVMTypeRef type = LLVMFunctionType(nothing, &pointer, 1, false);
    char *name = format("%s.carrier", ir_name(table));
    LLVMValueRef carrier =
        LLVMAddFunction(embedding->module, name, LLVMFunctionType(nothing, NULL, 0, false));
    free(name);
    LLVMSetLinkage(carrier, LLVMPrivateLinkage);
    static const char *const attributes[] = {"naked", "noinline", "nounwind", "optnone"};
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        LLVMAddAttributeAtIndex(carrier, LLVMAttributeFunctionIndex,
                                new_attribute(carrier, attributes[i], 0));
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(embedding->context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(embedding->context, carrier, ""));
    LLVMValueRef code = LLVMGetInlineAsm(type, assembly, strlen(assembly), "^Ws", strlen("^Ws"), true, false,
                                         LLVMInlineAsmDialectATT, false);
    LLVMBuildCall2(builder, type, code, &table, 1, "");
    LLVMBuildUnreachable(builder);
    LLVMDisposeBuilder(builder);
    LLVMComdatRef comdat = LLVMGetOrInsertComdat(embedding->module, ir_name(table));
    LLVMSetComdatSelectionKind(comdat, LLVMNoDeduplicateComdatSelectionKind);
    LLVMSetComdat(table, comdat);
    LLVMSetComdat(carrier, comdat);
    LIST_ADD(embedding->pinned, carrier);
}

static LLVMMetadataRef node_of(const struct embedding *embedding, LLVMMetadataRef operand)
{
    return LLVMMDNodeInContext2(embedding->context, &operand, 1);
}

static void emit_entries(struct embedding *embedding, LLVMValueRef owner, const entry_list *entries)
{
    LLVMTypeRef half = LLVMInt32TypeInContext(embedding->context),
                word = LLVMInt64TypeInContext(embedding->context);
    LLVMTypeRef type =
        LLVMStructTypeInContext(embedding->context, (LLVMTypeRef[]){half, half, word}, 3, false);
    LLVMValueRef table = add_table(embedding, LLVMArrayType2(type, entries->count), FORMAT_ENTRIES,
                                   _Alignof(struct format_entry));
    LLVMValueRef *rows = allocate(entries->count, sizeof *rows);
    char *label = embedding->build.before_lto ? format("${0:c}") : format(".L%s", ir_name(table)),
         *assembly = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&assembly, &size);
    for (size_t i = 0; i < entries->count; i++) {
        struct entry entry = entries->items[i];
        size_t row = i * sizeof(struct format_entry), value = row + offsetof(struct format_entry, value);
        LLVMValueRef fields[] = {
            LLVMConstTrunc(distance(embedding, table, row, embedding->blob), half),
            LLVMConstInt(half, entry.form | entry.symbol << 8, false),
            entry.form == FORMAT_DEFINED
                ? distance(embedding, table, value, own_address(embedding, entry.symbol))
                : LLVMConstInt(word, relocate(embedding, out, label, value, entry), false)};
        rows[i] = LLVMConstStructInContext(embedding->context, fields, COUNT_OF(fields), false);
    }
    LLVMSetInitializer(table, LLVMConstArray2(type, rows, entries->count));
    LLVMSetComdat(table, LLVMGetComdat(owner));
    LLVMGlobalSetMetadata(table, metadata_kind(table, "associated"),
                          node_of(embedding, LLVMValueAsMetadata(owner)));
    fclose(out);
    if (size && embedding->build.before_lto)
        add_carrier(embedding, table, assembly);
    else
        fputs(assembly, embedding->assembly);
    free(assembly);
    free(label);
    free(rows);
}

static void record_code_size(const struct embedding *embedding, LLVMValueRef function)
{
    enum { MEDIUM_CODE_MODEL = 3 };
    const char *section =
        module_flag(embedding->module, "Code Model", 0) >= MEDIUM_CODE_MODEL ? FORMAT_FAR_CODE : FORMAT_CODE;
    LLVMGlobalSetMetadata(
        function, metadata_kind(function, "pcsections"),
        node_of(embedding, LLVMMDStringInContext2(embedding->context, section, strlen(section))));
}

static void emit_object(struct embedding *embedding, const struct listed *owner)
{
    entry_list entries = {0};
    for (size_t i = 0; i <= owner->dependents.count; i++) {
        const struct listed *defined = i ? &embedding->catalog.items[owner->dependents.items[i - 1]] : owner;
        add_definition(&entries, embedding, defined);
        /* A weak definition stays in the file when it loses, so the reader must be told who won. */
        if (defined->global && LLVMGetLinkage(defined->global) == LLVMWeakAnyLinkage)
            add_use(&entries, embedding, defined);
    }
    for (size_t i = 0; i < owner->uses.count; i++) {
        const struct listed *used = listed_for(embedding, owner->uses.items[i]);
        LLVMComdatRef comdat = is_mergeable(used) ? LLVMGetComdat(used->global) : NULL;
        if (is_replaceable(used->global) &&
            (LLVMIsAFunction(owner->global) || LLVMIsGlobalConstant(owner->global)))
            add_use(&entries, embedding, used);
        else if (is_mergeable(used) && !is_replaceable(used->global) &&
                 (!comdat || comdat == LLVMGetComdat(owner->global)))
            add_definition(&entries, embedding, used);
    }
    /* LTO may drop a comdat, while the assembly that refers to its table stays. */
    if (embedding->build.before_lto && LLVMGetComdat(owner->global)) {
        size_t kept = 0;
        FOR_LIST (entry, entries)
            if (entry->form == FORMAT_DEFINED)
                entries.items[kept++] = *entry;
        entries.count = kept;
    }
    if (entries.count)
        emit_entries(embedding, owner->global, &entries);
    if (LLVMIsAFunction(owner->global))
        record_code_size(embedding, owner->global);
    free(entries.items);
}

/* LTO must not change what the IR names, whichever module defines it. A function from elsewhere may turn out
   to be an ifunc, which llvm.compiler.used cannot hold, so assembly mentions it instead. */
static void pin_for_lto(struct embedding *embedding, size_t symbol)
{
    LLVMValueRef global = embedding->catalog.items[symbol].global;
    bool may_be_ifunc = is_function(global) && (LLVMIsAGlobalIFunc(global) || !is_emitted(global)) &&
                        LLVMGetLinkage(global) != LLVMExternalWeakLinkage;
    if (!may_be_ifunc)
        LIST_ADD(embedding->pinned, global);
    else if (can_name_in_assembly(global))
        fprintf(embedding->assembly, ".set .Lautojit.%016" PRIx64 ".pin.%zu, %s\n", embedding->id, symbol,
                name_in_assembly(embedding, symbol));
}

void embed_tables(struct embedding *embedding)
{
    char *assembly = NULL;
    size_t size = 0;
    embedding->assembly = open_memstream(&assembly, &size);
    FOR_LIST (listed, embedding->catalog) {
        if (embedding->blob && has_section_of_its_own(embedding, listed))
            emit_object(embedding, listed);
        if (embedding->build.before_lto && listed->global && !is_local(listed->global))
            pin_for_lto(embedding, listed - embedding->catalog.items);
    }
    fclose(embedding->assembly);
    LLVMAppendModuleInlineAsm(embedding->module, assembly, size);
    bridge_pin_globals(embedding->module, embedding->pinned.items, embedding->pinned.count);

    FOR_LIST (listed, embedding->catalog) {
        free(listed->uses.items);
        free(listed->dependents.items);
        free(listed->assembly_name);
    }
    free(assembly);
    free(embedding->catalog.items);
    free(embedding->pinned.items);
    map_clear(&embedding->positions);
    free(embedding);
}
