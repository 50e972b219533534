from tongue_jax.cli import run

run()
