"""Names, the privilege table, and what each statement does to the facts."""
