"""RISC-V assembly text to an ELF relocatable object."""
