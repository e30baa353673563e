/* What the stage cannot say in C; stage.h declares it. */
#include <asm/unistd.h>

    .text
    .globl _start, run_enter, run_leave, return_from_signal, kernel_enter, copy_bytes, fill_bytes

_start:
    lea own_stack_top(%rip), %rsp
    call stage_main

run_enter:
    .irp saved, rbx, rbp, r12, r13, r14, r15
    push %\saved
    .endr
    mov %rsp, resume_stack(%rip)
    mov %rdx, %rsp
    mov %rdi, %r11
    /* Spare registers end up in stack slots, so they hold the filler too. */
    .irp spare, rax, rbx, rbp, r8, r9, r10, r12, r13, r14, r15
    mov %rcx, %\spare
    .endr
    mov (%rsi), %rdi
    mov 16(%rsi), %rdx
    mov 24(%rsi), %rcx
    mov 8(%rsi), %rsi
    call *%r11
run_leave:
    mov resume_stack(%rip), %rsp
    cld
    .irp saved, r15, r14, r13, r12, rbp, rbx
    pop %\saved
    .endr
    ret

return_from_signal:
    mov $__NR_rt_sigreturn, %eax
    syscall
    ud2

kernel_enter:
    lea -128(%rsp), %rsp /* the red zone */
    .irp saved, rcx, r9, r8, r10, rdx, rsi, rdi
    push %\saved
    .endr
    mov %rax, %rdi
    mov %rsp, %rsi
    push %rbp
    mov %rsp, %rbp
    and $-16, %rsp
    call kernel_answer
    leave
    .irp saved, rdi, rsi, rdx, r10, r8, r9, rcx
    pop %\saved
    .endr
    lea 128(%rsp), %rsp
    jmp *%rcx

copy_bytes:
    mov %rdx, %rcx
    rep movsb
    ret

fill_bytes:
    mov %esi, %eax
    mov %rdx, %rcx
    rep stosb
    ret

    .bss
    .balign 16
    .skip 16384
own_stack_top:
resume_stack:
    .skip 8

    .section .note.GNU-stack, "", @progbits
