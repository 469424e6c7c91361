"""What kind of thing each column of a table holds, and how each kind becomes numbers."""
