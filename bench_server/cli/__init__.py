"""The `mat-bench` command."""
