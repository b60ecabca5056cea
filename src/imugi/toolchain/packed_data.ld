/* By default data follows code, so any change to the code changes which variables evict which
   constants from a small cache. Here the program's constants and variables follow one another,
   modulo 64 KiB, from the start of the cache; the stack grows down from its end. */
SECTIONS {
  .rodata.libraries ALIGN(0x1000) : { *.a:*(.rodata .rodata.* .srodata .srodata.*) }
  .rodata ALIGN(0x10000) : { *(.rodata .rodata.* .srodata .srodata.*) }
  .data (. + 0x10000) : { *(.data .data.*) }
  .sdata : { *(.sdata .sdata.*) }
  .sbss : { *(.sbss .sbss.*) }
  .bss : { *(.bss .bss.* COMMON) }
} INSERT AFTER .text;
