/* Makes the unwinders' search table writable, and leaves it room to grow; see keeper/code.c. */
SECTIONS {
    .eh_frame_hdr : {
        HIDDEN(frame_table = .);
        *(.eh_frame_hdr)
        KEEP(*(.frame_room))
    }
} INSERT AFTER .data;

/* The arena's code is in a segment but in no section: gdb ignores a clone that overlaps a section. */
SECTIONS {
    .arena_start ALIGN(4096) : { KEEP(*(.arena_start)) }
    .arena (ALIGN(4096) + 16M) : {
        HIDDEN(arena = . - 16M);
        KEEP(*(.arena))
    }
} INSERT AFTER .bss;
