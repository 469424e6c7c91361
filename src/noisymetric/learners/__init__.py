"""The estimators. `catalog` lists them."""
