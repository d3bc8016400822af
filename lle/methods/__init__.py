"""Every enhancement method: the table that lists them, their code, and loading one by name."""
