"""`tongue-jax shape`: whole contours from a few landmarks."""

from cyclopts import App

app = App(name="shape", help="Rebuild whole contours from a few landmarks.")
