from tongue_jax.cli import main

main()
