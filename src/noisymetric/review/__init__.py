"""Reviewing one case at a time, in a browser, with a local server."""
