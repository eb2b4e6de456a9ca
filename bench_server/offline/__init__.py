"""Runs and reports that need no server: `mat-bench run`, `grade` and `report`."""
