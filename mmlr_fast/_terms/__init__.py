"""From texts to rows of terms: splitting, counting and looking up."""
