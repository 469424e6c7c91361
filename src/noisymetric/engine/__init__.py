"""From what sources said and features predict to the truth of each item, and to an `Audit`."""
