"""How well a distance serves a search, and a geometry that serves it better."""
