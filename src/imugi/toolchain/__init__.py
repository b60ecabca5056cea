"""Finds and calls the programs round Imugi: a C front end, a linker and an emulator."""
