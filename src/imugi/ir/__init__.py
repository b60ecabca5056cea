"""The IR: types, values, instructions, the edit API and the verifier."""
