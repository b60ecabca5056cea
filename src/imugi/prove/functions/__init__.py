"""Does one version of a function refine another? Z3 says, and the interpreter confirms."""
