"""``python -m noisymetric``."""

from noisymetric.cli import script

if __name__ == "__main__":
    raise SystemExit(script())
