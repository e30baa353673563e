#include "specializer/model/describe.h"

#include "common/base/demangle.h"
#include "common/ir/slice.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    TAG_ARRAY = 0x01,
    TAG_MEMBER = 0x0d,
    TAG_POINTER = 0x0f,
    TAG_REFERENCE = 0x10,
    TAG_INHERITANCE = 0x1c,
    TAG_RVALUE_REFERENCE = 0x42,
    MAX_DEPTH = 6
};

struct phrase {
    char *text;
    LLVMMetadataRef type; /* NULL if unknown */
    bool is_fortran;
};

static void extend(struct phrase *phrase, char *text, LLVMMetadataRef type)
{
    free(phrase->text);
    phrase->text = text;
    phrase->type = type;
}

/* Sees through typedefs and qualifiers, which have no size of their own. */
static struct source_entity resolve(LLVMMetadataRef *type)
{
    struct source_entity entity = {0};
    for (; *type; *type = entity.type) {
        entity = bridge_source_entity(*type);
        if (entity.size || entity.is_descriptor || entity.tag == TAG_POINTER || entity.tag == TAG_REFERENCE)
            return entity;
    }
    return (struct source_entity){0};
}

static bool enter_member(struct phrase *object, const char **joint, uint64_t *offset)
{
    struct source_entity whole = resolve(&object->type);
    for (unsigned i = 0; whole.tag != TAG_ARRAY && i < whole.member_count; i++) {
        struct source_entity member = bridge_source_entity(bridge_source_member(object->type, i));
        if (member.tag != TAG_MEMBER && member.tag != TAG_INHERITANCE)
            continue;
        LLVMMetadataRef type = member.type;
        struct source_entity part = resolve(&type);
        uint64_t size = member.tag == TAG_MEMBER ? member.size : part.size > 1 ? part.size : 0;
        if (*offset < member.offset || *offset >= member.offset + size)
            continue;
        *offset -= member.offset;
        object->type = member.type;
        if (member.name_length) {
            extend(object, format("%s%s%.*s", object->text, *joint, (int)member.name_length, member.name),
                   member.type);
            *joint = object->is_fortran ? "%" : ".";
        }
        return true;
    }
    return false;
}

/* As Fortran's C interface lays it out. */
static bool name_descriptor_field(struct phrase *array, uint64_t offset)
{
    enum { HEAD = 24, FIELDS = 3 };
    static const char *const inquiries[FIELDS] = {"lbound(", "size(", "stride("};
    uint64_t field = (offset - HEAD) / sizeof(uint64_t);
    extend(array,
           offset >= HEAD
               ? format("%s%s, %" PRIu64 ")", inquiries[field % FIELDS], array->text, field / FIELDS + 1)
               : format(offset == 0                  ? "loc(%s)"
                        : offset == sizeof(uint64_t) ? "the element size of %s"
                                                     : "the form of %s",
                        array->text),
           NULL);
    return true;
}

/* Narrows an object down to the scalar at `offset` in it. `joint` is how its first member is reached. */
static bool narrow(struct phrase *object, const char *joint, uint64_t offset, bool indexed)
{
    for (;;) {
        struct source_entity whole = resolve(&object->type);
        if (whole.is_descriptor)
            return name_descriptor_field(object, offset);
        LLVMMetadataRef element = whole.tag == TAG_ARRAY ? whole.type : object->type;
        uint64_t size = resolve(&element).size;
        bool behind_pointer = *joint == '-';
        if (!size)
            return false;
        if (whole.tag == TAG_ARRAY || (behind_pointer && (indexed || offset >= size))) {
            extend(object,
                   indexed ? format(object->is_fortran ? "%s(:)" : "%s[...]", object->text)
                           : format(object->is_fortran ? "%s(%" PRIu64 ")" : "%s[%" PRIu64 "]", object->text,
                                    offset / size + object->is_fortran),
                   element);
            offset %= size;
            joint = object->is_fortran ? "%" : ".";
            indexed = false;
        } else if (!enter_member(object, &joint, &offset)) {
            if (behind_pointer)
                extend(object, format("*%s", object->text), object->type);
            return offset == 0;
        }
    }
}

static struct phrase phrase_of(LLVMValueRef value, unsigned depth);

static struct phrase phrase_of_load(LLVMValueRef load, unsigned depth)
{
    int64_t offset;
    LLVMValueRef base = bridge_strip_offset(load, LLVMGetOperand(load, 0), &offset);
    LLVMValueRef origin =
        ir_opcode(base) == LLVMGetElementPtr || ir_opcode(base) == LLVMPHI ? bridge_origin(base) : NULL;
    bool indexed = origin && origin != base;
    base = indexed ? origin : base;
    uint64_t within = offset;
    LLVMMetadataRef variable = offset < 0 ? NULL : bridge_variable_at(base, &within);
    struct source_entity source = variable ? bridge_source_entity(variable) : (struct source_entity){0};
    struct phrase start = phrase_of(base, depth + 1),
                  place = {format("%.*s", (int)source.name_length, variable ? source.name : ""), source.type,
                           source.is_fortran};
    const char *joint = source.is_fortran ? "%" : ".";
    if (!variable) {
        extend(&place, format("%s", start.text), start.type);
        struct source_entity pointer = resolve(&place.type);
        place.type = pointer.type;
        joint = pointer.tag == TAG_REFERENCE || pointer.tag == TAG_RVALUE_REFERENCE ? "." : "->";
    }
    if (offset < 0 || !narrow(&place, joint, within, indexed)) {
        char *type = is_word_sized(load) ? format("int%u_t ", LLVMGetIntTypeWidth(LLVMTypeOf(load)))
                                         : format("%s", ir_kind(load) == LLVMDoubleTypeKind  ? "double "
                                                        : ir_kind(load) == LLVMFloatTypeKind ? "float "
                                                                                             : "void *");
        if (LLVMIsAGlobalVariable(base) && !offset && !indexed)
            extend(&place, format("%s", start.text), NULL);
        else
            extend(&place,
                   format("*(%s*)(%s%s%s + %" PRId64 ")", type, LLVMIsAGlobalVariable(base) ? "&" : "",
                          start.text, indexed ? " + ..." : "", offset),
                   NULL);
        free(type);
    }
    free(start.text);
    return place;
}

static struct phrase phrase_of(LLVMValueRef value, unsigned depth)
{
    if (LLVMIsAConstantPointerNull(value))
        return (struct phrase){.text = format("NULL")};
    if (LLVMIsAConstantFP(value))
        return (struct phrase){.text = format("%g", LLVMConstRealGetDouble(value, &(LLVMBool){0}))};
    if (ir_opcode(value) == LLVMLoad && depth < MAX_DEPTH)
        return phrase_of_load(value, depth);
    LLVMMetadataRef variable = bridge_variable(value);
    struct source_entity source = variable ? bridge_source_entity(variable) : (struct source_entity){0};
    if (source.name_length)
        return (struct phrase){.text = format("%.*s", (int)source.name_length, source.name),
                               .type = source.type};
    if (LLVMIsAGlobalValue(value) ||
        (LLVMIsAArgument(value) && *ir_name(value) && !strchr(ir_name(value), '.')))
        return (struct phrase){.text = demangle(ir_name(value))};
    for (unsigned i = 0; LLVMIsAArgument(value); i++)
        if (LLVMGetParam(function_of(value), i) == value)
            return (struct phrase){.text = format("arg%u", i + 1)};
    if (LLVMIsACastInst(value))
        return phrase_of(LLVMGetOperand(value, 0), depth);
    if (ir_opcode(value) == LLVMGetElementPtr && depth < MAX_DEPTH) {
        struct phrase inside = phrase_of(LLVMGetOperand(value, 0), depth + 1);
        extend(&inside, format("(%s + ...)", inside.text), NULL);
        return inside;
    }
    return (struct phrase){.text = format("local")};
}

char *describe(LLVMValueRef value)
{
    if (aligned_pointer(value)) {
        struct phrase pointer = phrase_of(aligned_pointer(value), 0);
        extend(&pointer, format("the alignment bits of %s", pointer.text), NULL);
        return pointer.text;
    }
    if (ir_opcode(value) != LLVMSub && !LLVMIsACmpInst(value))
        return phrase_of(value, 0).text;
    char *left = phrase_of(LLVMGetOperand(value, 0), 0).text,
         *right = phrase_of(LLVMGetOperand(value, 1), 0).text;
    char *text = ir_opcode(value) == LLVMSub ? format("(char *)%s - (char *)%s", left, right)
                                             : format("%s == %s", left, right);
    free(left);
    free(right);
    return text;
}

char *describe_file(LLVMValueRef value)
{
    unsigned name_length = 0, directory_length = 0;
    const char *name = value ? LLVMGetDebugLocFilename(value, &name_length) : NULL;
    if (!name_length)
        return format("%s", "");
    const char *directory = *name == '/' ? NULL : LLVMGetDebugLocDirectory(value, &directory_length);
    char *path = format("%.*s%s%.*s", (int)directory_length, directory_length ? directory : "",
                        directory_length ? "/" : "", (int)name_length, name);
    path[strchr(path, '\n') ? 0 : strlen(path)] = '\0'; /* it is kept in a list of lines */
    return path;
}
