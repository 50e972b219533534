"""One module a file format. All validation happens here, before JAX sees an array."""
