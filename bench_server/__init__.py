"""The benchmark server: hosts questions, freezes runs and grades submissions."""
