"""Checks of the wiring, layer by layer: `assay doctor`, and the test buttons of the settings."""
