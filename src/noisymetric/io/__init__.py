"""Reading users' tables, and writing tables and corrected copies (see docs/file-formats.md).

What a user should know about how a file was read is raised as a ``UserWarning``.
"""
