"""Files of texts and labels: tables, JSON Lines, fastText's lines and bare lines."""
