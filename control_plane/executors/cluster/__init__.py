"""The Ray executor. `executor` runs in the control plane, `driver` beside it, and `node` on each machine."""
