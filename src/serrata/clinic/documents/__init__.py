"""The JSON documents in the clinic's database: their frozen schemas and their migrations."""
