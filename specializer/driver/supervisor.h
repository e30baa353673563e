/* The main loop of the compiler process: `autojit serve`, which only the library starts. */
#pragma once

int supervise(void);
