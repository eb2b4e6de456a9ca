"""What the control plane and the benchmark server both need."""
