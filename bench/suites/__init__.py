"""Each module lists its `MEASUREMENTS`: functions from the data's path to a table's rows."""
