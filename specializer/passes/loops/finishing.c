#include "specializer/passes/loops/finishing.h"

#include "common/ir/value_map.h"
#include "specializer/model/describe.h"
#include "specializer/model/hints.h"
#include "specializer/passes/loops/unroll.h"
#include "targets/x86_64/machine.h"

#include <stdarg.h>

static const double LEAST_NOTED = 0.02; /* of the work of the heaviest innermost loop */

/* Of a loop in the source. The caller frees `file`. */
struct place {
    unsigned line;
    char *file;
};

static struct place place_of(struct loop *loop)
{
    unsigned line = loop_hint(loop, HINT_LINE);
    LLVMValueRef found = NULL;
    FOR_NEST (instruction, loop)
        if (line && LLVMGetDebugLocLine(instruction) == line &&
            (!found || LLVMIsATerminatorInst(instruction)))
            found = instruction;
    return (struct place){line, describe_file(found)};
}

static void add_note(const struct finishing *how, struct place place, bool is_transformed, const char *text)
{
    char *line =
        format("%u %d\t%.*s\t%s", place.line, is_transformed, (int)strcspn(text, "\t\n"), text, place.file);
    add_line(how->loops, GUARD_TEXT_SIZE, line);
    free(line);
}

void finishing_note(const struct finishing *how, struct loop *loop, bool is_transformed, const char *pattern,
                    ...)
{
    char text[NOTE_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    struct place place = place_of(loop);
    add_note(how, place, is_transformed, text);
    free(place.file);
}

/* The loops that the vectorizer is about to see. Their places are taken first, as it will rebuild them. */
struct audience {
    const struct finishing *how;
    LIST(struct place) places; /* a file is NULL once its loop has a note */
    struct value_map numbers;  /* by block: from 1, among the places */
};

static const char *plain_words(const char *cause)
{
    static const char *const translations[][2] = {
        {"cannot prove it is safe to reorder floating",
         "vectors would change the order of a floating-point sum"},
        {"value that could not be identified as", "each iteration takes a value from the one before"},
        {"runtime pointer checks needed", "it has too few iterations to repay a check for overlap"}};
    for (size_t i = 0; i < COUNT_OF(translations); i++)
        if (strncmp(cause, translations[i][0], strlen(translations[i][0])) == 0)
            return translations[i][1];
    return cause;
}

/* The first remark on a loop is the one that decided. What follows its first clause is advice on pragmas. */
static void hear(LLVMBasicBlockRef block, const char *remark, void *state)
{
    struct audience *audience = state;
    size_t number = block ? (size_t)map_get(&audience->numbers, block) : 0;
    struct place *place = number ? &audience->places.items[number - 1] : NULL;
    const char *width = strstr(remark, "vectorization width: "), *cause = strstr(remark, "not vectorized: ");
    if (!place || !place->file || !(width || cause || strstr(remark, "vectorization is not beneficial")))
        return;
    cause = cause ? plain_words(cause + strlen("not vectorized: ")) : "vectors did not seem to pay";
    char *text = width ? format("vectorized, %ld iterations wide", strtol(strchr(width, ':') + 1, NULL, 10))
                       : format("scalar: %.*s", (int)strcspn(cause, ".;"), cause);
    add_note(audience->how, *place, width, text);
    free(text);
    free(place->file);
    place->file = NULL;
}

static double work_of(struct loop *loop)
{
    bool counts = loop_shape(loop).innermost && !loop_hint(loop, HINT_COLD);
    double work = counts ? (double)loop_size(loop) : 0;
    for (; loop; loop = loop_shape(loop).parent)
        work *= MAX(loop_hint(loop, HINT_MEAN), 1);
    return work;
}

/* What keeps the loop from the vectorizer, or NULL. */
static const char *own_objection(const struct finishing *how, struct flow *flow, struct loop *loop)
{
    if (how->cautious)
        return "the clone is cautious";
    if (how->variant.settings[KNOB_LOOPS] == LOOPS_SCALAR)
        return "this variant tries it without vectors";
    if (loop_hint(loop, "llvm.loop.vectorize.width") == 1)
        return "its body is large, or a pragma keeps it so";
    return reach_objection(how->reach, flow, loop);
}

static void gather(struct audience *audience, LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    double most = 0;
    FOR_LOOPS (loop, flow)
        most = MAX(most, work_of(loop));
    FOR_LOOPS (loop, flow) {
        /* Loops within lanes are marked as vectorized, and their nest has its note. */
        if (work_of(loop) <= LEAST_NOTED * most || loop_hint(loop, HINT_VECTORIZED))
            continue;
        const char *objection = own_objection(audience->how, flow, loop);
        if (objection) {
            finishing_note(audience->how, loop, false, "scalar: %s", objection);
            continue;
        }
        LIST_ADD(audience->places, place_of(loop));
        struct loop_shape shape = loop_shape(loop);
        for (size_t i = 0; i < shape.block_count; i++)
            map_set(&audience->numbers, shape.blocks[i], (double)audience->places.count);
    }
    flow_close(flow);
}

bool finishing_vectorize(LLVMValueRef function, const struct finishing *how)
{
    bool may = !how->cautious && how->variant.settings[KNOB_LOOPS] != LOOPS_SCALAR;
    struct audience audience = {.how = how};
    if (machine_listen(hear, &audience))
        gather(&audience, function);
    if (may) {
        reach_count_unseen(function);
        reach_vectorize_loops(function, how->reach);
    }
    machine_listen(NULL, NULL);
    FOR_LIST (place, audience.places)
        free(place->file);
    free(audience.places.items);
    map_clear(&audience.numbers);
    return may;
}
