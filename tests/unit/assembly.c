#include "common/base/base.h"
#include "targets/target.h"
#include "tests/unit/chance.h"

static void fences_and_single_instructions_on_their_operands_can_be_copied(void **state)
{
    (void)state;
    static const char *const texts[] = {"",
                                        "rep; nop",
                                        "mfence\n\t",
                                        "bswap $0",
                                        "rorw $$8, ${0:w}",
                                        "mulq $3",
                                        "prefetcht0 $0",
                                        "lock; cmpxchgl $3, $0;setzb $1;",
                                        "lock\n\txaddq $0,$1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_true(target_can_copy_assembly(texts[i]));
}

static void symbols_labels_directives_registers_and_sequences_cannot(void **state)
{
    (void)state;
    static const char *const texts[] = {"incq counter(%rip)",
                                        "1: incl $0",
                                        ".byte 0x90",
                                        "incl %eax",
                                        "addq $1, $0; addq $2, $0",
                                        "rdtsc",
                                        "syscall",
                                        "ldmxcsr $0",
                                        "incq ${0:P}",
                                        "addq $$counter, $0",
                                        "incl $0\n.section .data",
                                        "rep; movsb"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(target_can_copy_assembly(texts[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED(fences_and_single_instructions_on_their_operands_can_be_copied),
        SEEDED(symbols_labels_directives_registers_and_sequences_cannot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
