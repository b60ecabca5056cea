"""Linux for one thread. A system call does what Linux does, or returns ENOSYS."""
