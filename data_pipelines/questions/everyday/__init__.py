"""Questions as people type them. The grammar is in the text files here."""
