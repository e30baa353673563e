/* The report of a process that never started a compiler. Only for when AUTOJIT_REPORT is set. */
#pragma once

/* At the start: notes which file is there, so that a later one is known to be another process's. */
void report_note_start(void);

void report_write_empty(void);
