#include "preload/calls/handlers.h"

#include "preload/process/objects.h"
#include "preload/process/threads.h"

#include <ucontext.h>

enum { RELAYS = 128, RELAY_SIZE = 16, RED_ZONE = 128, XSAVE_ALIGNMENT = 64 };

extern const char relays[RELAYS][RELAY_SIZE] __attribute__((visibility("hidden")));
static void *_Atomic handlers[RELAYS];

/* Go asks the kernel itself for the alternate stack, and takes ours for its own. */
static _Atomic bool stack_is_adopted;

void *handlers_relay(void *handler)
{
    if (handler == (void *)SIG_DFL || handler == (void *)SIG_IGN || handler != handlers_behind(handler))
        return handler;
    if (object_kind((uint64_t)handler) & OBJECT_GO)
        stack_is_adopted = true;
    for (size_t i = 0; i < RELAYS && !stack_is_adopted; i++) {
        void *found = NULL;
        if (atomic_compare_exchange_strong(&handlers[i], &found, handler) || found == handler)
            return (void *)relays[i];
    }
    return handler;
}

void *handlers_behind(void *relay)
{
    uint64_t offset = (uint64_t)relay - (uint64_t)relays;
    return offset < sizeof relays ? handlers[offset / RELAY_SIZE] : relay;
}

/* Returns how far it has moved. A frame starts with a return address, which the context follows. */
static int64_t move_frame(uint64_t frame, const ucontext_t *context, struct range stack)
{
    if (!range_holds(stack, frame) || (uint64_t)context != frame + sizeof(void *))
        return 0;
    const greg_t *registers = context->uc_mcontext.gregs;
    uint64_t below = registers[REG_RSP], end = stack.end;
    int64_t outer = 0;
    if (range_holds(stack, below)) {
        /* Signals that were pending together have their frames stacked, before any handler has begun. */
        void *interrupted = pointer_to(registers[REG_RIP]);
        if (handlers_behind(interrupted) == interrupted ||
            !(outer = move_frame(below, pointer_to(registers[REG_RDX]), stack)))
            return 0;
        end = below;
    }
    int64_t distance = (int64_t)((below + outer - RED_ZONE - end) & -XSAVE_ALIGNMENT);
    copy_bytes(pointer_to(frame + distance), pointer_to(frame), end - frame);
    mcontext_t *moved = pointer_to((uint64_t)&context->uc_mcontext + distance);
    moved->fpregs = pointer_to((uint64_t)moved->fpregs + distance);
    moved->gregs[REG_RSP] += outer;
    moved->gregs[REG_RSI] += outer;
    moved->gregs[REG_RDX] += outer;
    return distance;
}

struct destination {
    void *handler;
    int64_t distance;
};

__attribute__((used)) static struct destination prepare_relay(uint64_t frame, unsigned index,
                                                              const ucontext_t *context)
{
    const struct thread *thread = this_thread;
    return (struct destination){
        handlers[index], thread && !stack_is_adopted ? move_frame(frame, context, thread->signal_stack) : 0};
}

_Static_assert(RELAYS == 128 && RELAY_SIZE == 16, "the assembly repeats them");
__asm__(".pushsection .text\n"
        ".balign 16\n"
        "relays:\n"
        "    .cfi_startproc\n"
        "    .set index, 0\n"
        "    .rept 128\n"
        "    endbr64\n"
        "    mov $index, %ecx\n"
        "    jmp 1f\n"
        "    .balign 16\n"
        "    .set index, index + 1\n"
        "    .endr\n"
        "1:  .irp register, rdi, rsi, rdx\n"
        "    push %\\register\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    .endr\n"
        "    lea 24(%rsp), %rdi\n"
        "    mov %ecx, %esi\n"
        "    call prepare_relay\n"
        "    mov %rax, %r11\n"
        "    mov %rdx, %rcx\n"
        "    .irp register, rdx, rsi, rdi\n"
        "    pop %\\register\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    .endr\n"
        "    .irp register, rdx, rsi, rsp\n"
        "    add %rcx, %\\register\n"
        "    .endr\n"
        "    xor %eax, %eax\n"
        "    jmp *%r11\n"
        "    .cfi_endproc\n"
        ".popsection");
