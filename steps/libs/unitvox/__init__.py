"""Speaker verification that shows its evidence, phone by phone."""

__version__ = "0.1.0"
