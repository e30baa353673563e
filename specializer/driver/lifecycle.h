/* The life of a root. Nothing else changes a root's step. Supervisor only. */
#pragma once
#include "specializer/driver/life.h"

/* `why` may be NULL. */
void lifecycle_fire(struct root *root, enum life_event event, const struct refusal *why);

/* Takes the outcome of its job, or looks at whatever it is armed for or rests on. */
void lifecycle_review(struct root *root);

/* Takes its worker away. It must not be computing. */
void lifecycle_evict(struct root *root);

/* The job that it waits for, or would have next if it rests; false if there is none. */
bool lifecycle_bid(const struct root *root, struct bid *bid);

/* Gives that job to its worker. */
void lifecycle_start_job(struct root *root, const struct bid *bid);

/* Where a job would run now. */
enum seat lifecycle_seat(void);
