"""Reading users' tables, embeddings and pairs, and writing tables (see docs/file-formats.md).

What a user should know about how a file was read is raised as a ``UserWarning``.
"""
