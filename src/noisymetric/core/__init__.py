"""Array, linear-algebra and file building blocks that know nothing of estimators."""
