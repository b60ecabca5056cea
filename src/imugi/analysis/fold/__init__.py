"""What an instruction gives, where no new instruction is needed to say it."""
