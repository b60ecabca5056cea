"""What IR means, with poison, undef and undefined behaviour, and an interpreter that runs it."""
