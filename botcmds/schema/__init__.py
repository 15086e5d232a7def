"""The database schema: each SQL file is one named migration, applied in order."""
