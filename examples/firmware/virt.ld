/* QEMU's `virt` board starts at the base of its memory. The first part plays the role of flash. */
MEMORY {
  flash (rx) : ORIGIN = 0x80000000, LENGTH = 64K
  ram (rw) : ORIGIN = 0x80010000, LENGTH = 64K
}

ENTRY(_start)

SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) } > flash
  .data : ALIGN(4) { data_start = .; *(.data .data.* .sdata .sdata.*) data_end = .; } > ram AT> flash
  .bss : { bss_start = .; *(.bss .bss.* .sbss .sbss.*) bss_end = .; } > ram
  /DISCARD/ : { *(.eh_frame) }
}

data_image = LOADADDR(.data);
stack_top = ORIGIN(ram) + LENGTH(ram);
