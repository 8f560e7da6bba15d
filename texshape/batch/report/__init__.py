"""The table, pictures and page that say which results to trust."""
