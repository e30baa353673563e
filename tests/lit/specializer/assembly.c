// Inline assembly of one instruction is copied into a clone, and an atomic one stays atomic.
// RUN: %cc %packed -g -pthread %s -o %t && %kept --function hot_tickets --guard 'divisor == 7' -- %t
#include "Inputs/drive.h"

#include <pthread.h>

enum { STEPS = 200, CALLS = 2000 };
static unsigned tickets;

HOT u64 hot_tickets(u64 divisor)
{
    u64 x = 1;
    REPEAT (STEPS) {
        unsigned ticket = 1;
        __asm__ volatile("lock; xaddl %0, %1" : "+r"(ticket), "+m"(tickets) : : "memory");
        __asm__("rolq $13, %0" : "+r"(x));
        x = stir(x, divisor);
    }
    return x;
}

static void *drive_many(void *unused)
{
    REPEAT (CALLS)
        hot_tickets(OPAQUE(7));
    return unused;
}

int main(void)
{
    UNTIL_GUARD("hot_tickets", "divisor == 7", hot_tickets(OPAQUE(7)));
    tickets = 0;
    pthread_t other;
    CHECK(pthread_create(&other, NULL, drive_many, NULL) == 0);
    drive_many(NULL);
    CHECK(pthread_join(other, NULL) == 0 && tickets == 2 * STEPS * CALLS);
}
