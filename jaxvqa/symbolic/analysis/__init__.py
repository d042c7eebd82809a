"""Questions about programs: patterns, compounds, and what dropping a part would change."""
