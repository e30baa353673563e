/* Makes the unwinders' search table writable, and leaves it room to grow; see code.c. */
SECTIONS {
    .eh_frame_hdr : {
        HIDDEN(frame_table = .);
        *(.eh_frame_hdr)
        KEEP(*(.frame_room))
    }
} INSERT AFTER .data;
