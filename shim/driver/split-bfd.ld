/* For -fhalo-split. These sections end their segment, so they can be cut out of the file. */
SECTIONS {
    .halo.ir : { *(.halo.ir) }
    .halo.fn : { *(.halo.fn) }
} INSERT BEFORE .tdata; /* That is, after the last read-only section, whichever this release of ld has. */
