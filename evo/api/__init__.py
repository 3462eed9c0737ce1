"""The public functions, one file per job. They check their input and set up JAX."""
